"""What interrupts and other tasks leave on a domain's stack, and in its registers."""

import pytest

from fault_injection import inject
from guest_shell import observe

pytestmark = pytest.mark.guest

SCRIPT = r"""
mkdir a
put a/perspective.enable 1
cat >/job/reader <<'END'
echo 0 >a/cgroup.procs
taskset -c 1 sh -c 'while :; do :; done' &
taskset -c 0 sed 's/^/@perspective seen /' /proc/perspective_leftovers
kill $!
END
sh -e /job/reader
"""


@pytest.fixture(scope="module")
def seen(kernel_with_faults, tmp_path_factory):
    return lambda *faults: observe(
        kernel_with_faults,
        ["perspective=on"],
        inject(*faults) + SCRIPT,
        {},
        tmp_path_factory.mktemp("guest"),
    )


def test_nothing_is_left(seen):
    assert seen() == {
        "interrupt-stack": "not-mine",
        "softirq-stack": "not-mine",
        "nmi-stack": "not-mine",
        "tags-after-softirq": "0",
        "tags-after-switch": "0",
    }


def test_control_handlers_that_interrupt_user_mode_run_on_the_tasks_stack(seen):
    found = seen("task-stack")
    for handler in ("interrupt", "softirq", "nmi"):
        assert found[f"{handler}-stack"] == "mine", handler


def test_control_registers_outlive_a_softirq_and_a_context_switch(seen):
    found = seen("keep-registers")
    assert int(found["tags-after-softirq"]) > 0
    assert int(found["tags-after-switch"]) > 0
