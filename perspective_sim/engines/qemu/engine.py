"""The default engine: QEMU runs the guest once, and qemu-ext/ times it under several schemes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from perspective_sim.build import plugin, qemu
from perspective_sim.build.store import digest
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.engines.engine import Measurement, Observations, Trial, read_output
from perspective_sim.engines.observation import Channels, Compare, Observation, Pairs, Play
from perspective_sim.engines.qemu import stopping, vm
from perspective_sim.engines.qemu.monitor import launched
from perspective_sim.engines.qemu.observing import Seen
from perspective_sim.engines.qemu.snapshot import Snapshot, nameless_file
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError, RunError
from perspective_sim.files import write_whole
from perspective_sim.guest.console import Console, read_log
from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.paths import HW, QEMU_EXT

MOST_QUEUE_ENTRIES = 1024  # as in qemu-ext/guest/machine.hh
MOST_DRAM_CYCLES = 4000  # so that two page walks fit in a Step of qemu-ext/decode/uop.hh


def _defence_of(trial: Trial) -> dict[str, object]:
    """As qemu-ext/tasks/spec.cc reads it."""
    return trial.machine.hardware.model_dump() | {
        "policy": trial.policy or UNSAFE,
        "library": trial.library or "",
        "parameters": trial.machine.parameters,
    }


def _run_from(
    ready: Snapshot, task: str, trials: Sequence[Trial], watch: Watch, **settings: object
) -> str:
    first, library = trials[0], plugin.build()
    with nameless_file() as output, nameless_file() as progress, nameless_file() as spec:
        fields = {
            "task": task,
            "machine": first.machine.model_dump(),
            "schemes": [_defence_of(trial) for trial in trials],
            "cpus": [
                {"area": cpu.area, "cr3": cpu.state["env.cr[3]"], "msrs": [*cpu.registers.items()]}
                for cpu in ready.cpus()
            ],
            "ram": ready.ram,
            "output": output,
            "progress": progress,
        }
        spec.write_text(json.dumps(fields | settings, default=str))
        option = f"file={vm.option_value(library)},spec={spec}"
        pc, status = vm.Pc.of(first.machine), lambda: read_log(progress) or "starting"
        with launched(first.guest, pc, ready, first.out, watch, option, status) as monitor:
            monitor.execute("cont")
            monitor.simulator.finish()
        first.console.require_success()
        for trial in trials[1:]:
            Console.begun(trial.out, first.console.path.read_bytes())
        return output.read_text()


class QemuEngine:
    name = "qemu"
    slowdown = 1

    @cached_property
    def version(self) -> str:
        return f"{qemu.get().version()}, model {digest([QEMU_EXT, HW])[:16]}"

    @cached_property
    def fingerprint(self) -> str:
        drivers = [Path(__file__).parent]
        return digest([self.name, self.version, qemu.get().program, *drivers])

    def require_support(self, machine: Machine) -> None:
        """There is one cache model, whatever `memory.caches` says."""
        core = machine.core
        if max(core.rob_entries, core.lq_entries, core.sq_entries) > MOST_QUEUE_ENTRIES:
            raise InputError(f"the qemu engine's queues have at most {MOST_QUEUE_ENTRIES} entries")
        if machine.memory.latency_ns * core.clock_mhz > MOST_DRAM_CYCLES * 1000:
            raise InputError(f"the qemu engine's DRAM takes at most {MOST_DRAM_CYCLES} cycles")

    def runs_together(self, first: Trial, second: Trial) -> bool:
        if first.guest.keeps_output:  # so it reads the time of its own scheme
            return False
        per_scheme = {"hardware", "parameters"}
        machines = [trial.machine.model_dump(exclude=per_scheme) for trial in (first, second)]
        guests = [(trial.guest, trial.sampled) for trial in (first, second)]
        same_ibrs = first.machine.hardware.enhanced_ibrs == second.machine.hardware.enhanced_ibrs
        return guests[0] == guests[1] and machines[0] == machines[1] and same_ibrs

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        with stopping.ready(trials[0], watch) as ready:
            settings = {"sampled": trials[0].sampled, "models_clock": trials[0].guest.keeps_output}
            output = _run_from(ready, "time", trials, watch, **settings)
        found = read_output(list[Measurement], output)
        further = {"start_up_seconds": ready.seconds, "output": trials[0].output()}
        return [each.model_copy(update=further) for each in found]

    def observe_together(
        self, trials: Sequence[Trial], plays: Mapping[str, Play], watch: Watch
    ) -> list[Observations]:
        """All the plays start from one snapshot."""

        def observe(name: str) -> list[Seen]:
            moved = [replace(trial, out=trial.out / name) for trial in trials]
            with ready.copy() as snapshot:
                snapshot.write(PAYLOAD_ADDRESS, plays[name].mailbox)
                return read_output(list[Seen], _run_from(snapshot, "observe", moved, watch))

        found: list[Observations] = [{} for _ in trials]
        with stopping.ready(trials[0], watch) as ready:
            for name in plays:
                for trial, seen, observations in zip(trials, observe(name), found, strict=True):
                    if not seen.committed:
                        raise RunError(f"the qemu engine saw nothing of {name}")
                    write_whole(trial.out / name / "seen.json", seen.model_dump_json())
                    observations[name] = Observation(seen.channels())
        return found

    @contextmanager
    def comparing(self, trial: Trial, watch: Watch) -> Iterator[Compare]:
        def compare(pairs: Pairs) -> list[tuple[Channels, Channels] | None]:
            layout = {"run_starts": pairs.run_starts, "run_ends": pairs.run_ends}
            with ready.copy() as snapshot:
                snapshot.write(PAYLOAD_ADDRESS, pairs.memory)
                output = _run_from(snapshot, "compare", [trial], watch, layout=layout)
            found = read_output(list[tuple[Seen, Seen] | None], output)
            if 2 * len(found) != len(pairs.runs):
                raise RunError(f"the qemu engine saw {2 * len(found)} of {len(pairs.runs)} runs")
            return [pair and (pair[0].channels(), pair[1].channels()) for pair in found]

        with stopping.ready(trial, watch) as ready:
            yield compare

    def run_task(self, task: str, trials: Sequence[Trial], watch: Watch, **settings: object) -> str:
        """The JSON that a task of qemu-ext/tasks/ gives, for trials that run together."""
        with stopping.ready(trials[0], watch) as ready:
            return _run_from(ready, task, trials, watch, **settings)
