"""Each way in which a view could go wrong, with its safeguard on, and with it switched off."""

import functools

import pytest

import isvgen
from fault_injection import inject
from guest_shell import PRELUDE, observe
from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest
from perspective_sim.studies.checker import findings, guests
from snapshot import Snapshot

pytestmark = pytest.mark.guest

ON = ["perspective=on"]


@pytest.fixture(scope="module")
def built(kernel_with_faults):
    return kernel_with_faults


@pytest.fixture(scope="module")
def code(built):
    return isvgen.KernelImage(built.vmlinux)


# Two containers take turns on one core, so that each recycles the other's pages. Then one view
# shrinks, and the other's id is given to a new domain.
TURNS = r"""
guestctl ready
work() { taskset -c 0 container --domain --isv /job/full "$1" /job/root.tar lebench \
    thread=4 fork-0=2 munmap-10=2 context-switch=2 >/dev/null; }
scan() { cat /proc/perspective_check >/dev/null; }
work a
work b
scan
dd if=/job/empty of=a/perspective.isv status=none
scan
rmdir b
usleep 300000
mkdir c
put c/perspective.enable 1
"""


@pytest.fixture
def found_by_checker(built, code, tmp_path):
    def check(*faults):
        files = {
            "root.tar": image.root_archive(load_workload("lebench")).read_bytes(),
            "full": isvgen.pack(isvgen.full_view(code)),
            "empty": isvgen.pack(isvgen.empty_view(code)),
        }
        guest = script_guest(built, ON, PRELUDE + inject(*faults) + TURNS + guests.REPORT, files)
        machine = load_machine("paper", ["memory.size_mb=512"])
        result = findings.check(guest, machine, QemuEngine(), tmp_path, Watch(600))
        assert not result.error
        assert all(result.effort.values())
        return {kind: found.example for kind, found in result.found.items() if found.count}

    return check


def test_the_checker_finds_nothing_with_every_safeguard_on(found_by_checker):
    assert found_by_checker() == {}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("no-revoke", {"page-in-two-views": "frame", "freed-page-granted": "frame"}),
        ("no-page-invalidate", {findings.STALE: "DSV entry"}),
        ("no-isv-invalidate", {findings.STALE: "ISV entry"}),
        ("shared-slabs", {"slab-with-two-owners": "an object"}),
        ("keep-aliases", {"alias-of-foreign-page": "address"}),
        ("no-cleanup", {findings.STALE: "DSV entry of view"}),
        ("no-switch", {"task-under-foreign-view": "task"}),
    ],
)
def test_the_checker_notices_each_missing_safeguard(found_by_checker, fault, expected):
    found = found_by_checker(fault)
    for kind, example in expected.items():
        assert example in found.get(kind, ""), found


OWNERS = r"""
mkdir a
put a/perspective.enable 1
{faults}
cat >/job/reader <<'END'
# These leave their stacks, which are not the domain's, in fork's cache.
usleep 1000 | usleep 1000
usleep 100000 &
wait
echo 0 >a/cgroup.procs
sed 's/^/@perspective seen /' /proc/perspective_owners
true
END
taskset -c 0 sh /job/reader
sleep 100 &
put a/cgroup.procs $!
try leave put cgroup.procs $!
"""


@pytest.fixture(scope="module")
def owners(built, tmp_path_factory):
    @functools.cache
    def with_faults(*faults):
        script = OWNERS.format(faults=inject(*faults))
        return observe(built, ON, script, {}, tmp_path_factory.mktemp("guest"))

    return with_faults


def test_what_a_task_allocates_is_its_own_at_both_addresses(owners):
    assert {name for name, verdict in owners().items() if verdict == "mine"} == {
        "task",
        "stack",
        "vmalloc-frame",
        "vmalloc-address",
    }
    assert owners()["worker"] == "not-mine"


@pytest.mark.parametrize(
    ("memory", "fault"),
    [
        ("interrupt", "any-context"),
        ("softirq", "any-context"),
        ("reclaim", "any-context"),
        ("file-system", "any-context"),
        ("transaction", "any-context"),
        ("mempool", "owned-pools"),
        ("dma-pool", "owned-pools"),
        ("pte-table", "owned-pools"),
        ("pmd-table", "owned-tables"),
        ("pud-table", "owned-tables"),
        ("split-table", "owned-tables"),
        ("page-fragment", "owned-pools"),
        ("radix-preload", "owned-pools"),
        ("percpu-chunk", "owned-pools"),
        ("skb-cache", "skb-cache"),
        ("vmalloc-address-after-free", "keep-aliases"),
    ],
)
def test_memory_that_serves_others_is_not_given_to_whoever_runs(owners, memory, fault):
    assert (owners()[memory], owners(fault)[memory]) == ("not-mine", "mine")


@pytest.mark.parametrize("work", ["busy-poll", "last-poll", "delivery", "batch-delivery", "queue"])
def test_a_task_handles_others_packets_in_no_memory_of_its_own(owners, work):
    for memory in (work, f"{work}-stack"):
        assert (owners()[memory], owners("borrowed-task")[memory]) == ("not-mine", "mine")


def test_a_cached_stack_changes_owner_when_it_is_reused(owners):
    assert (owners()["stack"], owners("stack-cache")["stack"]) == ("mine", "not-mine")


def test_a_task_cannot_take_its_old_views_pages_elsewhere(owners):
    assert (owners()["leave"], owners("may-leave")["leave"]) == ("Operation not permitted", "ok")


def test_an_address_whose_dsvmt_node_cannot_be_had_stays_outside_the_view(owners):
    seen = owners("fail-nodes")
    assert (seen["vmalloc-frame"], seen["vmalloc-address"]) == ("mine", "not-mine")


def test_control_without_that_check_the_kernel_dies(owners):
    with pytest.raises(RunError, match="panicked"):
        owners("fail-nodes", "unchecked-nodes")


@pytest.mark.parametrize(
    ("faults", "exposed"),
    [((), False), (("no-zeroing",), True)],
)
def test_a_recycled_page_holds_none_of_its_last_owners_bytes(
    built, code, tmp_path, faults, exposed
):
    taken = Snapshot(built, code, tmp_path, ON, beforehand=inject(*faults))
    foreign = taken.dsv(1) & taken.frames_with_tags_of(2) | taken.dsv(
        2
    ) & taken.frames_with_tags_of(1)
    assert bool(foreign) == exposed


def test_only_the_test_kernel_has_gadgets_and_faults(code, kernel_image):
    for name in ("gadget_bounds", "fault_write"):
        assert code.functions_named(name)
        assert not kernel_image.functions_named(name)
