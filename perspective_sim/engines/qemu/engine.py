"""The default engine: QEMU runs the guest once, and qemu-ext/ times it under several schemes."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from perspective_sim.build import plugin, qemu
from perspective_sim.build.store import digest
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.engines.engine import Measurement, Observations, Trial, read_output
from perspective_sim.engines.observation import Observation, Play
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.qemu.observing import CANNOT_EXPRESS, Seen
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError, RunError
from perspective_sim.files import write_whole
from perspective_sim.guest.console import read_log
from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.paths import HW, QEMU_EXT

MOST_QUEUE_ENTRIES = 1024  # as in qemu-ext/guest/machine.hh
MOST_DRAM_CYCLES = 4000  # so that two page walks fit in a Step of qemu-ext/decode/uop.hh

# QEMU's CPUs take turns, each running for its share of the time to the next timer. That would be
# milliseconds, in which one spins or queues work while the other stands still. This filter, on a
# network with nothing attached, is there only for its timer.
TURN_MICROSECONDS = 50
SHORT_TURNS = (
    "-netdev",
    "hubport,id=idle,hubid=0",
    "-object",
    f"filter-buffer,id=turns,netdev=idle,interval={TURN_MICROSECONDS}",
)


@contextmanager
def _nameless_files(*names: str) -> Iterator[dict[str, int]]:
    """Descriptors of files in memory. These go with their last process, however that ends."""
    with ExitStack() as opened:
        files = {}
        for name in names:
            files[name] = os.memfd_create(f"perspective-{name}")
            opened.callback(os.close, files[name])
        yield files


def _defence_of(trial: Trial) -> dict[str, object]:
    """As qemu-ext/tasks/spec.cc reads it."""
    return trial.machine.hardware.model_dump() | {
        "policy": trial.policy or UNSAFE,
        "library": trial.library or "",
        "parameters": trial.machine.parameters,
    }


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
        per_scheme = {"hardware", "parameters"}
        machines = [trial.machine.model_dump(exclude=per_scheme) for trial in (first, second)]
        return first.guest == second.guest and machines[0] == machines[1]

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        return read_output(list[Measurement], self.run_task("time", trials, watch))

    def cannot_express(self, words: str) -> str | None:
        return CANNOT_EXPRESS.get(words.split()[1])

    def observe_together(
        self, trials: Sequence[Trial], plays: Mapping[str, Play], watch: Watch
    ) -> list[Observations]:
        """Each play boots the guest."""
        found: list[Observations] = [{} for _ in trials]
        for name, play in plays.items():
            moved = [replace(trial, out=trial.out / name) for trial in trials]
            mailbox = {"mailbox": play.mailbox.decode(), "mailbox_address": PAYLOAD_ADDRESS}
            sights = read_output(list[Seen], self.run_task("observe", moved, watch, **mailbox))
            for trial, seen, observations in zip(moved, sights, found, strict=True):
                if not seen.committed:
                    raise RunError(f"the qemu engine saw nothing of {name}")
                write_whole(trial.out / "seen.json", seen.model_dump_json())
                observations[name] = Observation(seen.channels())
        return found

    def run_task(self, task: str, trials: Sequence[Trial], watch: Watch, **settings: object) -> str:
        """The JSON that a task of qemu-ext/tasks/ gives, for trials that run together."""
        first, library = trials[0], plugin.build()
        machine = first.machine
        with _nameless_files("ram", "output", "progress", "spec") as descriptors:
            # QEMU inherits the descriptors, so these paths hold there too.
            files = {name: Path(f"/proc/self/fd/{fd}") for name, fd in descriptors.items()}
            os.ftruncate(descriptors["ram"], machine.memory.size_mb << 20)
            schemes = [_defence_of(trial) for trial in trials]
            spec = files.pop("spec")
            fields = {"machine": machine.model_dump(), "schemes": schemes, "task": task}
            spec.write_text(json.dumps(fields | settings | files, default=str))
            console = vm.run_guest(
                first.guest,
                first.out,
                watch,
                cpus=machine.core.count,
                memory_mb=machine.memory.size_mb,
                ram_file=files["ram"],
                extra=[
                    *SHORT_TURNS,
                    "-plugin",
                    f"file={vm.option_value(library)},spec={vm.option_value(spec)}",
                ],
                status=lambda: read_log(files["progress"]) or "booting",
                pass_fds=list(descriptors.values()),
            )
            output = files["output"].read_text()
            if not output:
                raise console.failure("the guest's job ended before it was ready to be measured")
        for trial in trials[1:]:
            trial.out.mkdir(parents=True, exist_ok=True)
            shutil.copy(console.path, trial.console.path)
        return output
