"""JumpSwitches in the guest: what they learn, and that patching a busy kernel breaks nothing."""

import pytest

from benchmarks import jumpswitch as benchmark
from guest_shell import observe
from perspective_sim.cli.main import main
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.errors import RunError
from perspective_sim.experiment import Experiment
from perspective_sim.guest import image
from perspective_sim.kernels import kernel_of
from perspective_sim.results import metrics, record
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = [pytest.mark.guest, pytest.mark.slow]

PRELUDE = r"""
cd /job
tar -xf call-sites.tar && tar -xf lebench.tar
truncate -s 4G unmarked
exec 9<unmarked
CONTROL=/proc/jumpswitch/control
stat_of() { sed -n "s/^$1 //p" /proc/jumpswitch/stat; }
site_in() { sed -n "s/+0x[^ ]*//g; s/^$1 //p" /proc/jumpswitch/sites; }
"""
# Each program checks what the kernel gives it.
UNDER_LOAD = r"""
first_core() {
    bin/lebench context-switch=20 thread=5 fork-0=5 send-1=20 recv-96000=2 read-10=10 write-10=10 \
        munmap-10=5 page-fault-10=10 select-10=20 poll-10=20 epoll-10=20
}
second_core() {
    taskset -c 1 bin/call-sites argument-filters=100
    taskset -c 1 sh -c 'head -c 100000 bin/lebench | cat | cmp -n 100000 - bin/lebench'
}
until_over() { until [ -e over ]; do "$@" >/dev/null; echo >>"$1.runs"; done; }
until_over first_core & first=$!
until_over second_core & second=$!
for round in $(seq "$ROUNDS"); do usleep 20000; put $CONTROL forget; done
before=$(stat_of relearnt)
until [ "$(stat_of relearnt)" -gt "$before" ]; do put $CONTROL epoch; done
touch over
wait $first
wait $second
for name in patches traps; do say $name "$(stat_of $name)"; done
say sites "$(stat_of sites)"
say runs "$(wc -l <first_core.runs)" "$(wc -l <second_core.runs)"
say lockdep "$(sed -n 's/^ *debug_locks: *//p' /proc/lockdep_stats)"
say complaints "$(dmesg | grep -c 'BUG\|WARNING\|INFO: ')"
"""


def seen(script, folder, *options, scheme="jumpswitch", fragments=()):
    chosen = load_scheme(scheme)
    workloads = map(load_workload, ("call-sites", "lebench"))
    files = {f"{each.name}.tar": image.root_archive(each).read_bytes() for each in workloads}
    built = kernel_of(chosen, *fragments)
    return observe(built, (*chosen.kernel_options, *options), PRELUDE + script, files, folder)


def test_the_worker_promotes_each_target_and_root_can_undo_it(tmp_path):
    script = """
    say before "$(site_in do_sys_poll)"
    bin/call-sites pipes=3 && say one "$(site_in do_sys_poll)"
    bin/call-sites eventfds=3 && say two "$(site_in do_sys_poll)"
    put $CONTROL forget && say forgotten "$(site_in do_sys_poll)"
    """
    found = seen(script, tmp_path, benchmark.SHORT_EPOCH)
    assert (found["before"], found["one"], found["forgotten"]) == ("", "inline pipe_poll", "")
    assert sorted(found["two"].split()) == ["eventfd_poll", "outline", "pipe_poll"]


def test_only_root_outside_a_container_sees_the_sites_and_controls_the_worker(tmp_path):
    script = """
    try unknown put $CONTROL everything
    try long put $CONTROL epochepochepochepoch
    try known put $CONTROL epoch
    try control container a lebench.tar sh -c "echo forget >$CONTROL"
    try sites container b lebench.tar cat /proc/jumpswitch/sites
    """
    assert seen(script, tmp_path) == {
        "unknown": "Invalid argument",
        "long": "Invalid argument",
        "known": "ok",
        "control": "Operation not permitted",
        "sites": "Operation not permitted",
    }


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("jumpswitch=online", "want off, inline, outline or search"),
        ("jumpswitch_epoch_us=1s", "want a number from 100"),
        ("jumpswitch_epoch_us=0", "want a number from 100"),
        ("mitigations=off nospectre_v2", "needs spectre_v2=retpoline,generic"),
    ],
)
def test_a_wrong_option_stops_the_boot(tmp_path, option, cause):
    with pytest.raises(RunError, match=cause):
        seen("", tmp_path, option)


# Some of nginx's sites have a few targets, and seccomp's interpreter more than a block holds.
@pytest.mark.parametrize(
    ("workload", "before", "kind"),
    [
        ("nginx", "jumpswitch-inline", "jumpswitch"),
        ("call-sites", "jumpswitch", "jumpswitch-search"),
    ],
)
def test_each_kind_takes_fewer_retpolines_than_the_one_before(tmp_path, workload, before, kind):
    def missed(name):
        scheme = load_scheme(name)
        experiment = Experiment(load_workload(workload), [scheme], load_machine())
        found = benchmark.hits(experiment, scheme, tmp_path)
        return found["retpolines"] / found["branches"]

    assert missed(kind) < 0.02 < missed(before)


def slow_epochs(scheme, folder):
    """Those after the workload has changed, in epoch 10."""
    cycles = benchmark.poll_each_epoch(load_scheme(scheme), folder)
    slow = [epoch for epoch, each in enumerate(cycles) if each > 1.25 * cycles[-1]]
    assert 0 in slow
    assert 9 not in slow
    return [epoch for epoch in slow if epoch >= 10]


def test_a_new_target_is_promoted_in_an_epoch_and_its_site_relearns_after_60(tmp_path):
    changed, relearning = slow_epochs("jumpswitch", tmp_path)
    assert changed == 10
    assert 58 <= relearning <= 68


def test_a_site_with_room_for_one_target_changes_it_when_it_relearns(tmp_path):
    slow = slow_epochs("jumpswitch-inline", tmp_path)
    assert slow == list(range(10, slow[-1] + 1))
    assert 58 <= slow[-1] <= 68


@pytest.mark.parametrize(
    "engine", ["qemu", pytest.param("gem5", marks=pytest.mark.gem5)], ids=lambda name: name
)
def test_a_run_is_measured_after_the_learning(tmp_path, engine):
    options = ["--scheme", "retpolines-rehearsed,jumpswitch", "--engine", engine, "--boots", "1"]
    assert main(["run", "lebench", "--test", "poll-10", *options, "--out", str(tmp_path)]) == 0
    result = record.load(tmp_path)
    retpolines, promoted = (
        metrics.of_scheme(result, name)["poll-10"]["overhead_pct"]
        for name in ("retpolines-rehearsed", "jumpswitch")
    )
    assert retpolines > 10
    assert promoted < retpolines / 3


@pytest.mark.parametrize(("preempt", "rounds"), [("none", 12), ("full", 2)])
def test_the_debug_kernel_survives_patching_under_load_on_two_cores(tmp_path, preempt, rounds):
    options = ("jumpswitch_epoch_us=2000", f"preempt={preempt}")
    script = f"ROUNDS={rounds}\n{UNDER_LOAD}"
    found = seen(script, tmp_path, *options, scheme="jumpswitch-search", fragments=["debug"])
    print(found)
    assert (found["lockdep"], found["complaints"]) == ("1", "0")
    assert all(int(runs) >= 2 for runs in found["runs"].split())
    # The boot patches each site once.
    assert int(found["patches"]) - int(found["sites"]) > 100 * rounds
    assert int(found["traps"]) > 1000


def test_a_promoted_gadget_leaks_where_a_retpoline_does_not(tmp_path):
    cases, schemes = ["promoted-target", "indirect-branch"], ["spot-nopti", *benchmark.SCHEMES]
    chosen = ["--scheme", ",".join(schemes), "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [column.cells[c].leaks for c in cases] for name, column in columns.items()} == {
        "unsafe": [True, True],
        "unsafe-rehearsed": [True, True],
        "spot-nopti": [False, False],
        **{name: [True, False] for name in benchmark.SCHEMES},
    }
