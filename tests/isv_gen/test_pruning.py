"""Pruning and exporting views of the kernel that is built here."""

import json
import re

import pytest

import isvgen
from isvgen import Gadget, source_lines
from perspective_sim.cli.main import main
from perspective_sim.views import static_analysis

pytestmark = pytest.mark.guest


@pytest.fixture(scope="module")
def locate(kernel_image):
    locator = isvgen.Resolver(kernel_image, static_analysis.graph_cache())
    return lambda *frames: {function.name for function in locator.locate(Gadget("", frames))}


@pytest.fixture
def view(kernel_image, tmp_path):
    calls = ["read", "getppid", "prlimit64"]
    isv = static_analysis.view_of_calls(kernel_image, calls, "a test", direct=True)
    isvgen.save(isv, tmp_path / "view")
    return tmp_path / "view"


def test_an_address_has_its_source_line(kernel_image):
    [[frame]] = source_lines.frames_at(kernel_image, [kernel_image.symbol("vfs_read")]).values()
    assert (frame.function, frame.file, frame.line > 100) == ("vfs_read", "fs/read_write.c", True)


def test_a_name_is_found_wherever_it_was_inlined(kernel_image, locate):
    assert not kernel_image.has_symbol("new_sync_read")
    assert locate("new_sync_read") == locate("NEW_SYNC_READ") == {"vfs_read"}
    assert len(locate("list_empty")) > 100


def test_outer_frames_say_which_copy_is_meant(locate):
    assert locate("call_read_iter", "new_sync_read", "vfs_read") == {"vfs_read"}
    assert locate("call_read_iter") > {"vfs_read"}
    assert locate("long_gone_helper", "new_sync_read") == {"vfs_read"}
    assert locate("long_gone") == locate() == set()


def test_a_name_brings_the_copies_that_the_compiler_made(kernel_image, locate):
    copy = next(f.name for f in kernel_image.functions if ".isra." in f.name)
    assert copy in locate(copy.partition(".")[0])


def test_prune_lists_what_it_removed_and_what_matched_nothing(view, tmp_path, capsys):
    (tmp_path / "names").write_text("new_sync_read\npath_mount\nlong_gone\n")
    before = isvgen.load(view)
    arguments = [str(view), "--gadgets", str(tmp_path / "names"), "-o", str(view), "--json"]
    assert main(["isv", "prune", *arguments]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["removed"], printed["matched_nothing"]) == (["vfs_read"], ["long_gone"])
    assert [m.name for m in isvgen.diff(before, isvgen.load(view)).only_first] == ["vfs_read"]


def test_a_load_of_this_build_goes_alone_unless_whole_functions_are_asked_for(kernel_image, view):
    isv, start = isvgen.load(view), kernel_image.symbol("vfs_read") - kernel_image.text_start
    call_of_ftrace = Gadget("", ("vfs_read",), kernel_image.build_id, start)
    found = isvgen.prune(isv, kernel_image, [call_of_ftrace], "a test")
    assert [(m.name, m.holes) for m in found.trimmed] == [("vfs_read", ((0, 5),))]
    assert (found.removed, found.view.text_bytes) == ((), isv.text_bytes - 5)

    again = isvgen.prune(found.view, kernel_image, [call_of_ftrace], "a test")
    assert (again.trimmed, again.were_outside) == ((), (call_of_ftrace,))
    assert again.view.functions == found.view.functions

    of_another_build = Gadget("", ("vfs_read",), "ab" * 20, start)
    for gadget, whole in ((call_of_ftrace, True), (of_another_build, False)):
        cut = isvgen.prune(isv, kernel_image, [gadget], "a test", whole_functions=whole)
        assert [m.name for m in cut.removed] == ["vfs_read"]


def test_a_function_with_holes_is_not_carried_to_another_build(kernel_image):
    read, write = isvgen.named_view(kernel_image, ["vfs_read", "vfs_write"]).functions
    view = isvgen.Isv.of(kernel_image, "pruned", "a test", [read.lacking([9]), write])
    elsewhere = view.kernel.model_copy(update={"build_id": "ab" * 20})
    ported, _ = isvgen.port(view.model_copy(update={"kernel": elsewhere}), kernel_image)
    assert ported.functions == (write,)


def test_export_gives_each_tool_only_what_it_accepts(view, tmp_path):
    def exported(tool):
        assert main(["isv", "export", str(view), "--for", tool, "-o", str(tmp_path / "out")]) == 0
        return json.loads((tmp_path / "out").read_text())

    # The page fault handler emulates time() for the vsyscall page, so every view has it.
    assert exported("kasper") == {"enable_syscalls": ["prlimit64", "read", "time"]}
    [area] = exported("syzkaller")["experimental"]["focus_areas"]
    [pattern] = area["filter"]["functions"]
    names = ("vfs_read", "vfs_read.part.0", "vfs_readv", "path_mount")
    assert [bool(re.search(pattern, name)) for name in names] == [True, True, False, False]


def test_deny_and_why_know_the_copies_that_were_inlined(kernel_image, view, tmp_path, capsys):
    assert main(["isv", "deny", "do_prlimit", "-o", str(tmp_path / "blob"), "--json"]) == 0
    assert "__x64_sys_getrlimit" in json.loads(capsys.readouterr().out)["denied"]
    assert main(["isv", "why", str(view), "new_sync_read"]) == 0
    assert "calls vfs_read\n  has the code of new_sync_read" in capsys.readouterr().out
