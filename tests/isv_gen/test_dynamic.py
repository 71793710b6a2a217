"""Views of the kernel that is built here."""

import sys
from pathlib import Path

import pytest

import isvgen
from isvgen import IsvError
from perspective_sim.cli.main import main

pytestmark = pytest.mark.guest


def reasons(isv):
    return {member.name: member.reason for member in isv.functions}


def test_a_view_adds_only_what_ftrace_cannot_see(kernel_image):
    seen = [kernel_image.symbol(name) + 4 for name in ("vfs_read", "copy_page_to_iter")]
    found = reasons(isvgen.from_trace(kernel_image, [*seen, 0x1234], "a test"))
    assert found["vfs_read"] == "traced"
    assert found["entry_SYSCALL_64"] == "entry"
    assert found["do_syscall_64"] == "untraceable: called by entry_SYSCALL_64"
    assert "copy_user_generic_string" in found  # only a boot-time alternative calls it
    assert "rw_verify_area" not in found  # vfs_read calls it, but ftrace would have seen that


def test_an_empty_trace_is_refused(kernel_image):
    with pytest.raises(IsvError, match="the trace is empty"):
        isvgen.from_trace(kernel_image, [0x1234], "a test")


def test_files_that_are_no_kernel_are_refused(built_kernel, tmp_path):
    (tmp_path / "cut").write_bytes(built_kernel.vmlinux.read_bytes()[:100_000])
    for path, cause in [
        (tmp_path / "absent", "cannot read"),
        (tmp_path / "cut", "no whole ELF file"),
        (built_kernel.bzimage, "not a vmlinux"),
        (Path(sys.executable), "no symbol"),
    ]:
        with pytest.raises(IsvError, match=cause):
            isvgen.KernelImage(path)


def test_a_view_of_another_build_is_refused(isv, built_kernel, tmp_path, capsys):
    path = tmp_path / "other.isv"
    isvgen.save(isv, path)
    assert main(["isv", "show", str(path), "--vmlinux", str(built_kernel.vmlinux)]) == 2
    assert main(["run", "lebench", "--isv", str(path), "--out", str(tmp_path)]) == 2
    assert capsys.readouterr().err.count("is for kernel build abab") == 2


def test_tracing_finds_what_each_workload_uses_and_not_its_runner(kernel_image, tmp_path):
    views = {}
    for workload in ("lebench", "redis"):
        assert main(["isv", "trace", workload, "-o", str(tmp_path / workload)]) == 0
        isv = isvgen.load(tmp_path / workload)
        isv.require_build(kernel_image)
        assert 1000 < len(isv.functions) < isv.kernel.functions / 5
        views[workload] = reasons(isv)
        assert views[workload]["perspective_give_pages"] == "traced"
        assert {"__switch_to", "perspective_switch"} <= views[workload].keys()
        assert not {"__x64_sys_mount", "copy_net_ns", "tracing_buffers_read"} & set(views[workload])
    assert "tcp_sendmsg" in views["redis"].keys() - views["lebench"].keys()
    assert "unix_stream_sendmsg" in views["lebench"].keys() - views["redis"].keys()


def test_a_name_brings_its_cold_parts_and_its_namesakes(kernel_image):
    names = [function.name for function in kernel_image.functions]
    split = next(n.removesuffix(".cold") for n in names if n.count(".") == 1 and ".cold" in n)
    assert set(reasons(isvgen.named_view(kernel_image, [split]))) >= {split, f"{split}.cold"}
    assert len(isvgen.named_view(kernel_image, ["c_start"]).functions) >= names.count("c_start") > 1


def test_deny_writes_a_blob_and_keeps_it_if_a_name_is_wrong(kernel_image, tmp_path, capsys):
    blob = tmp_path / "denied"
    assert main(["isv", "deny", "vfs_read", "vfs_read", "-o", str(blob)]) == 0
    assert main(["isv", "deny", "vfs_reed", "-o", str(blob)]) == 2
    assert "no function 'vfs_reed'" in capsys.readouterr().err
    assert blob.read_bytes() == isvgen.pack(isvgen.named_view(kernel_image, ["vfs_read"]))
