"""Static views, imported traces and carried-over views, on the kernel that is built here."""

import json

import pytest

import isvgen
from isvgen import IsvError, kernel_graph, static
from perspective_sim.cli.main import main
from perspective_sim.guest import rootfs
from perspective_sim.views import static_analysis

pytestmark = pytest.mark.guest


@pytest.fixture(scope="module")
def view_of(kernel_image):
    return lambda *calls, **more: static_analysis.view_of_calls(
        kernel_image, calls, "a test", **more
    )


@pytest.fixture
def command(built_kernel, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        assert main(["isv", *words.split(), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def names(isv):
    return {member.name for member in isv.functions}


def test_every_view_has_the_fault_interrupt_and_scheduler_paths(view_of):
    roots = names(view_of(direct=True))
    assert {"do_syscall_64", "handle_mm_fault", "hrtimer_interrupt", "__schedule"} - roots == {
        "hrtimer_interrupt"  # reached only through a pointer
    }
    assert "__do_softirq" in roots
    assert not {"__x64_sys_read", "ksys_read", "path_mount"} & roots


def test_a_system_call_brings_what_it_calls_directly(view_of):
    view = view_of("read", direct=True)
    [path] = isvgen.why(view, "vfs_read")
    assert [member.name for member in path] == ["__x64_sys_read", "ksys_read", "vfs_read"]
    assert path[0].reason == "syscall: read"
    assert "copy_user_generic_string" in names(view)  # by an alternative
    assert any(name.endswith(".cold") for name in names(view))
    assert "pipe_read" not in names(view)


def test_the_likely_paths_have_hot_code_behind_pointers_and_no_slow_path(view_of):
    likely, direct = view_of("read", "mount"), names(view_of("read", "mount", direct=True))
    assert {"vfs_read", "tcp_v4_rcv", "hrtimer_interrupt", "path_mount"} <= names(likely)
    assert "tcp_v4_rcv" not in direct
    assert {"out_of_memory", "panic"} <= direct - names(likely)
    assert "__x64_sys_write" not in names(likely)
    assert not any(name.endswith(".cold") for name in names(likely))
    [path] = isvgen.why(likely, "path_mount")
    assert [member.name for member in path] == ["__x64_sys_mount", "path_mount"]


def test_a_kernel_with_no_link_order_gets_all_that_direct_calls_reach_and_tcp(
    view_of, kernel_image, monkeypatch
):
    monkeypatch.delitem(kernel_image.sections, static.HOT_SECTION)
    found = names(view_of("read"))
    assert names(view_of("read", direct=True)) < found < names(view_of("read", indirect=True))
    assert "tcp_v4_rcv" in found
    assert "udp_setsockopt" not in found  # only a pointer leads there, and it is not hot


def test_indirect_calls_add_operation_tables_but_no_system_call(view_of):
    found = names(view_of("read", indirect=True))
    assert found > names(view_of("read")) | {"pipe_read", "hrtimer_interrupt"}
    assert "__x64_sys_mount" not in found


def test_an_unknown_system_call_is_refused(view_of):
    with pytest.raises(IsvError, match="no system call 'reed'"):
        view_of("reed")


def test_the_graph_is_made_once_and_again_if_its_file_is_damaged(
    kernel_image, tmp_path, monkeypatch
):
    made = []
    graph = isvgen.KernelGraph(callees=[[0]], handlers=[0], address_taken=[])
    monkeypatch.setattr(kernel_graph, "_make", lambda kernel: made.append(kernel) or graph)
    assert [isvgen.graph_of(kernel_image, tmp_path) for _ in range(2)] == [graph, graph]
    assert len(made) == 1
    next(tmp_path.iterdir()).write_text("{")
    assert (isvgen.graph_of(kernel_image, tmp_path), len(made)) == (graph, 2)


def test_a_profile_and_a_log_supply_or_narrow_the_calls(command, kernel_image, tmp_path):
    rules = [{"names": ["read", "mount", "kcmp"], "action": "SCMP_ACT_ALLOW"}]
    (tmp_path / "p").write_text(json.dumps({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": rules}))
    (tmp_path / "log").write_text("read(0) = 0\nkcmp() = 0\nwrite(1) = 0\n")
    busybox = rootfs.busybox().root
    assert command("static --seccomp p -o v")["system_calls"] == ["kcmp", "mount", "read"]
    found = command(f"static {busybox} --seccomp p --strace log -o v --vmlinux {kernel_image.path}")
    assert found["programs"] == ["/bin/busybox"]
    assert (found["system_calls"], found["logged_but_not_reachable"]) == (["read"], ["kcmp"])

    shown = command("show v")
    assert sum(share["in_view"] for share in shown["subsystems"].values()) == shown["functions"]
    assert shown["subsystems"]["mm"]["in_view"] > shown["subsystems"]["drivers"]["in_view"]
    assert "would be overwritten" in command("static --strace log -o log", status=2)["error"]


def test_an_imported_trace_lists_what_this_kernel_lacks(command, tmp_path):
    event = "  sh-1 [000] ..... 1.000000: vfs_read <-ext4_own_function\n"
    (tmp_path / "trace").write_text(f"CPU:0 [LOST 3 EVENTS]\n{event}")
    assert "--allow-lost" in command("import trace -o v", status=2)["error"]
    assert not (tmp_path / "v").exists()
    found = command("import trace -o v --allow-lost")
    assert (found["reasons"]["traced"], found["not_in_this_kernel"]) == (1, ["ext4_own_function"])
    assert command("why v vfs_read")["origin"] == "ftrace in trace, which lost events"


def test_a_view_is_carried_over_by_name(isv, kernel_image, command, tmp_path):
    copy = next(f.name for f in kernel_image.functions if f.name.endswith(".isra.0"))
    renamed = ["vfs_read", copy.replace(".isra.0", ".isra.7"), "long_gone"]
    members = [
        m.model_copy(update={"name": n}) for m, n in zip(isv.functions, renamed, strict=True)
    ]
    isvgen.save(isv.model_copy(update={"functions": members}), tmp_path / "old")
    assert command("port old -o new")["not_in_this_kernel"] == ["long_gone"]
    ported = isvgen.load(tmp_path / "new")
    ported.require_build(kernel_image)
    assert names(ported) == {"vfs_read", copy}
