from types import SimpleNamespace

import pytest

from isvgen import IsvError, syzkaller_settings

VIEW = SimpleNamespace(functions=[SimpleNamespace(name="vfs_read")])


def enabled(*calls, kasper=False):
    return syzkaller_settings(VIEW, calls, kasper=kasper)["enable_syscalls"]


@pytest.mark.parametrize("call", ["clone", "clone3", "pidfd_open"])
def test_a_call_that_syzkaller_makes_only_through_a_wrapper_gets_it(call):
    assert enabled(call) == [call, f"syz_{call}"]
    assert enabled(call, kasper=True) == [call]


@pytest.mark.parametrize("kasper", [False, True])
def test_a_wrapper_needs_all_of_its_calls(kasper):
    assert enabled("openat", kasper=kasper) == ["openat", "syz_open_dev", "syz_open_procfs"]
    assert "syz_open_pts" in enabled("openat", "ioctl", kasper=kasper)


def test_calls_that_would_harm_the_fuzzers_machine_are_left_out():
    assert enabled("kill", "reboot", "tgkill") == ["tgkill"]


def test_no_call_at_all_is_refused_since_that_would_enable_every_one():
    with pytest.raises(IsvError, match="no system call that syzkaller fuzzes"):
        enabled("kill", "getppid")
