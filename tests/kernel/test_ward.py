"""Ward: which calls stay in the restricted space, what that maps, and what it stops."""

import pytest

import isvgen
from fault_injection import inject
from guest_shell import PRELUDE, observe
from perspective_sim.cli.main import main
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.studies.checker import findings, guests
from perspective_sim.studies.leaks.matrix import Matrix
from perspective_sim.studies.profile.report import Profile

pytestmark = [pytest.mark.guest, pytest.mark.slow]
WARD = load_scheme("ward")
FOREIGN_PAGE = "foreign-page-in-restricted-space"


def lebench_files(built):
    return {
        "root.tar": image.root_archive(load_workload("lebench")).read_bytes(),
        "view": isvgen.pack(isvgen.empty_view(isvgen.KernelImage(built.vmlinux))),
    }


def profile_of(tests, out):
    assert main(["profile", "lebench", "--scheme", "ward", "--test", tests, "--out", str(out)]) == 0
    return Profile.load(out)


def test_small_calls_and_polls_make_no_switch_once_they_are_warm(tmp_path):
    profile = profile_of("getpid,read-1,write-1,select-1000,poll-10,poll-1000,mmap-1", tmp_path)
    switched = {each.call: each.made - each.without_switch for each in profile.system_calls}
    # A new page switches until its batch of 15 is made active, and a spare page as it is allocated.
    assert switched == {"getpid": 0, "read": 15, "write": 15, "pselect6": 1, "poll": 1, "mmap": 40}
    causes = {each.function for each in profile.switches}
    assert causes == {"workingset_activation", "folio_lruvec_lock_irqsave", "__alloc_pages"}


def test_the_profile_names_what_makes_a_pipe_switch(tmp_path):
    profile = profile_of("context-switch", tmp_path)
    causes = {(each.call, each.cause, each.function, each.data) for each in profile.switches}
    assert ("write", "fault", "perspective_write_to_pipe", "perspective_owners") in causes
    assert ("read", "on purpose", "pipe_read", "_raw_spin_lock_irq()") in causes


# Live patching must reach the restricted text, or a call that never switches would not be traced.
TRACING = r"""
guestctl ready
mount -t tracefs trace /sys/kernel/tracing
work() {
    container --domain --isv /job/view "$1" /job/root.tar lebench getpid=500 >/dev/null
    say "$1-stayed" "$(field "$1" calls_without_switch)"
}
put /sys/kernel/tracing/set_ftrace_filter __task_pid_nr_ns
put /sys/kernel/tracing/current_tracer function
work traced
say events "$(grep -c 'sys_getpid' /sys/kernel/tracing/trace)"
put /sys/kernel/tracing/current_tracer nop
work plain
"""


def test_the_restricted_text_follows_live_patching(tmp_path):
    built = kernel_of(WARD)
    seen = observe(built, WARD.kernel_options, TRACING, lebench_files(built), tmp_path)
    assert int(seen["events"]) >= 500
    assert int(seen["traced-stayed"]) < 100
    assert int(seen["plain-stayed"]) >= 490


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("pti=on", "needs pti=on"), ("perspective_without=receive", "needs perspective_without")],
)
def test_a_boot_that_would_not_be_protected_is_refused(option, complaint, tmp_path):
    options = ["pti=off" * (option == "pti=on"), *(o for o in WARD.kernel_options if o != option)]
    with pytest.raises(RunError, match=complaint):
        observe(kernel_of(WARD), options, "", {}, tmp_path)


# Two containers take turns on one core, so that each gets the other's pages.
TURNS = r"""
guestctl ready
for name in a b; do
    taskset -c 0 container --domain --isv /job/view $name /job/root.tar lebench \
        thread=4 fork-0=2 munmap-10=2 poll-1000=2 >/dev/null
done
"""


@pytest.mark.parametrize("faults", [(), ("no-revoke",)])
def test_the_checker_finds_another_domains_page_only_if_one_is_left_mapped(faults, tmp_path):
    built = kernel_of(WARD, "check", "test")
    script = PRELUDE + inject(*faults) + TURNS + guests.REPORT
    guest = script_guest(built, WARD.kernel_options, script, lebench_files(built))
    machine = load_machine("paper", ["memory.size_mb=512"])
    result = findings.check(guest, machine, QemuEngine(), tmp_path, Watch(900), WARD.policy)
    assert not result.error
    assert result.effort["restricted-spaces"] >= 2
    assert bool(result.found[FOREIGN_PAGE].count) == bool(faults)
    assert result.clean == (not faults)


# Each core runs one container after another, while root moves their pages.
STRESS = r"""
first_core() {
    for turn in 1 2 3; do
        container --domain --isv /job/view "a$turn" /job/root.tar lebench \
            getpid=50 context-switch=5 thread=4 fork-0=3 send-1=5 read-10=20 write-10=20 \
            munmap-10=3 page-fault-10=3 select-10=20 poll-10=20 >/dev/null
    done
    say first "$(field a3 "$COUNTER")"
}
second_core() {
    for turn in 0 2 4; do
        taskset -c 1 container --domain --isv /job/view "b$turn" /job/stress.tar burst.sh turn=$turn
    done
    say second "$(field b4 "$COUNTER")"
}
first_core & first=$!
second_core & second=$!
for round in 1 2 3 4; do usleep 100000; put /proc/sys/vm/compact_memory 1; done
wait $first
wait $second
say complaints "$(dmesg | grep -c 'BUG\|WARNING\|INFO: ')"
say findings "$(awk '$1 == "found" { n += $3 } END { print n }' /proc/perspective_check)"
"""


# KASAN's shadow memory is not mapped, so on the debug kernel every call switches by a fault.
@pytest.mark.parametrize(
    ("name", "fragment", "counter"),
    [
        ("ward", "debug", "switches_by_fault"),
        ("ward-no-ibpb", "debug", "switches_by_fault"),
        ("ward", "test", "calls_without_switch"),
    ],
)
def test_it_survives_containers_on_two_cores(name, fragment, counter, tmp_path):
    scheme = load_scheme(name)
    built = kernel_of(scheme, "check", fragment)
    stress = image.root_archive(load_workload("stress")).read_bytes()
    files = lebench_files(built) | {"stress.tar": stress}
    seen = observe(built, scheme.kernel_options, f"COUNTER={counter}{STRESS}", files, tmp_path)
    assert (seen["complaints"], seen["findings"]) == ("0", "0")
    assert int(seen["first"]) >= 50
    assert int(seen["second"]) > 0


def test_the_restricted_space_stops_active_attacks_and_ibpb_the_indirect_ones(tmp_path):
    cases = ["bounds-slab", "stack-residue", "bounds-after-switch", "indirect-branch"]
    chosen = ["--scheme", "ward,ward-no-ibpb", "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [column.cells[c].leaks for c in cases] for name, column in columns.items()} == {
        "unsafe": [True, True, True, True],
        "ward": [False, False, True, False],
        "ward-no-ibpb": [False, False, True, True],
    }
