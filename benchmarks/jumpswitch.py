"""What a run's times do not show of JumpSwitches: hit rates, the worker's cost, and relearning.

Each is a CSV file. They run on the qemu engine, and docs/defences/jumpswitch.md has their method.
"""

import argparse
import csv
import json
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import isvgen
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Region, Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest
from perspective_sim.kernels import kernel_of

Row = dict[str, str | int]

SCHEMES = ("jumpswitch-inline", "jumpswitch", "jumpswitch-search")
WORKLOADS = ("lebench", "nginx", "redis", "call-sites")
TIME_LIMIT_SECONDS = 1200
SHORT_EPOCH = "jumpswitch_epoch_us=20000"  # the pause in workloads/call-sites/polling.c
# In a site, as arch/x86/jumpswitch/assembler/site.s lays it out.
BRANCH_OFFSET, JUMPS_BRANCH = 7, b"\x0f"
SLOW_CALL_OFFSET, SLOW_JUMP_OFFSET = 16, 13
THUNKS, THUNK_BYTES = 16, 32
# The places where the paper has its other kinds of JumpSwitch, and Linux's BPF interpreter.
PLACES = {
    "system_calls": ("do_syscall_64", "x64_sys_call"),
    "seccomp": ("__seccomp_filter", "seccomp_run_filters"),
    "notifiers": (
        "notifier_call_chain",
        "atomic_notifier_call_chain",
        "blocking_notifier_call_chain",
        "raw_notifier_call_chain",
        "srcu_notifier_call_chain",
    ),
    "interpreter": ("___bpf_prog_run",),
}

WORKER_JOB = """
tar -xf call-sites.tar && tar -xf lebench.tar
truncate -s 4G unmarked
control() {{ echo "$1" >/proc/jumpswitch/control; }}
load() {{ bin/{lebench} 9<unmarked >/dev/null; }}
patches() {{ sed -n 's/^patches /@perspective patches /p' /proc/jumpswitch/stat; }}
{before}
patches
bin/call-sites unfiltered=0 epoch={samples}
patches
"""
TIMED_REGION = 1
LEARN = """
control forget
for _ in 1 2 3 4 5 6; do load; control epoch; done
"""
# Until the sites have learnt what the timing itself does.
SETTLE = "for _ in 1 2 3; do patches; bin/call-sites epoch=1; done"
# What comes before the epochs that are timed, and their number. Relearning starts in the 60th.
EPOCHS = {
    "quiet": (LEARN + SETTLE, 10),
    "learning": ("control forget; load", 1),
    "relearning": (f"{LEARN}bin/call-sites epoch=50 9<unmarked\n{SETTLE}", 1),
}


def _sites(code: isvgen.KernelImage) -> Iterator[tuple[int, int]]:
    """The address of each, and that of its slow path."""
    for entry, (offset,) in code.table("__jumpswitch_sites", "__jumpswitch_sites_end", "<i"):
        site = entry + offset
        is_jump = code.read(site + BRANCH_OFFSET, 1) == JUMPS_BRANCH
        yield site, site + (SLOW_JUMP_OFFSET if is_jump else SLOW_CALL_OFFSET)


def _branches(code: isvgen.KernelImage, counts: Mapping[int, int]) -> Counter[str]:
    """From how often each instruction ran."""
    places = {
        function: place
        for place, names in PLACES.items()
        for name in names
        for function in code.functions_named(name)
    }
    [thunks] = code.functions_named("__x86_indirect_thunk_array")
    [dispatch] = code.functions_named("x64_sys_call")
    found = Counter(
        instructions=sum(counts.values()),
        dispatch_instructions=sum(
            counts.get(dispatch.address + n, 0) for n in range(dispatch.size)
        ),
        retpolines=sum(counts.get(thunks.address + n * THUNK_BYTES, 0) for n in range(THUNKS)),
    )
    found.update({f"{place}_{what}": 0 for place in PLACES for what in ("branches", "inline")})
    for site, slow in _sites(code):
        ran = counts.get(site, 0)
        inline = ran - counts.get(slow, 0)
        found.update(branches=ran, inline=inline, sites=1, sites_used=int(ran > 0))
        if (function := code.function_at(site)) in places:
            found[f"{places[function]}_branches"] += ran
            found[f"{places[function]}_inline"] += inline
    return found


def hits(experiment: Experiment, scheme: Scheme, out: Path) -> Counter[str]:
    """Of the run that would be measured, from its READY marker to its UNTIMED."""
    trial, _ = prepare(experiment, scheme, out)
    watch = Watch(TIME_LIMIT_SECONDS)
    counts = QemuEngine().run_task("coverage", [trial], watch, any_view=True, sampled=True)
    return _branches(isvgen.KernelImage(trial.guest.kernel.vmlinux), dict(json.loads(counts)))


def hit_rates(out: Path) -> Iterator[Row]:
    for workload in WORKLOADS:
        for scheme in map(load_scheme, SCHEMES):
            experiment = Experiment(load_workload(workload), [scheme], load_machine())
            yield {"workload": workload, "scheme": scheme.name, **hits(experiment, scheme, out)}


def _regions(trial: Trial) -> dict[int, Region]:
    return QemuEngine().measure_together([trial], Watch(TIME_LIMIT_SECONDS))[0].regions


def worker(out: Path) -> Iterator[Row]:
    """Root ends each epoch, after LEBench has run. The worker's own timer never fires."""
    scheme, lebench = load_scheme("jumpswitch"), load_workload("lebench")
    options = (*scheme.kernel_options, "jumpswitch_epoch_us=4000000000")
    command = shlex.join(lebench.command_line(lebench.size("quick")))
    files = {
        f"{each.name}.tar": image.root_archive(each).read_bytes()
        for each in (lebench, load_workload("call-sites"))
    }
    for name, (before, samples) in EPOCHS.items():
        script = WORKER_JOB.format(lebench=command, before=before, samples=samples)
        guest = script_guest(kernel_of(scheme), options, script, files)
        trial = Trial.under(scheme, guest, load_machine(), out)
        cycles = _regions(trial)[TIMED_REGION].counters["busy_cycles"]
        earlier, later = (int(count) for [count] in trial.console.reports("patches")[-2:])
        yield {"epoch": name, "epochs": samples, "patches": later - earlier, "cycles": cycles}


def poll_each_epoch(scheme: Scheme, out: Path) -> list[int]:
    """Its cycles, with no rehearsal. After ten epochs it polls another kind of file."""
    options = [*scheme.boot_options, SHORT_EPOCH]
    unprepared = scheme.model_copy(update={"rehearsal": None, "boot_options": options})
    experiment = Experiment(load_workload("call-sites"), [unprepared], load_machine(), "changing")
    trial, _ = prepare(experiment, unprepared, out)
    regions = _regions(replace(trial, sampled=False))
    return [cycles for id_ in sorted(regions) for cycles in regions[id_].samples]


def relearning(out: Path) -> Iterator[Row]:
    names = ("unsafe", "spot-nopti", "jumpswitch-inline", "jumpswitch")
    series = [poll_each_epoch(load_scheme(name), out) for name in names]
    for epoch, cycles in enumerate(zip(*series, strict=True)):
        yield {"epoch": epoch, **dict(zip(names, cycles, strict=True))}


TABLES = {"hits": hit_rates, "worker": worker, "relearning": relearning}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the files")
    parser.add_argument("--only", choices=TABLES)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in [args.only] if args.only else TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(TABLES[name](Path(scratch)))
        with (args.out / f"{name}.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, rows[0], lineterminator="\n")
            table.writeheader()
            table.writerows(rows)


if __name__ == "__main__":
    main()
