"""The reference engine. A trial takes three gem5 processes, each of them cached:

1. boot, on atomic CPUs: once for each kernel and its options;
2. the job's set-up, on atomic CPUs: once for each workload and view;
3. the rest of the job, on O3.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from perspective_sim.build.store import Input, cached, digest
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.engines.engine import Measurement, Observations, Trial, read_output
from perspective_sim.engines.gem5 import observing
from perspective_sim.engines.gem5.binary import ENVIRONMENT, SCRIPTS, Gem5Binary
from perspective_sim.engines.observation import Play
from perspective_sim.engines.supervisor import Watch, supervise
from perspective_sim.errors import InputError
from perspective_sim.guest.console import Console, read_log
from perspective_sim.guest.job import PAYLOAD_ADDRESS, SEED_ADDRESS, SEED_BYTES

APIC_CLOCK_DIVIDER = 16
# gem5 names the terminal's file after the SimObject.
TERMINAL_FILE = "board.pc.com_1.device"


class Gem5Engine:
    name = "gem5"
    slowdown = 50

    def __init__(self, binary: Gem5Binary) -> None:
        self.binary = binary

    @property
    def version(self) -> str:
        return f"{self.binary.identity.version}, extension {self.binary.identity.fingerprint}"

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.name, self.binary.path, SCRIPTS, Path(__file__).parent])

    def require_support(self, machine: Machine) -> None:
        if machine.memory.caches == "ruby" and machine.hardware.ideal_caches:
            raise InputError(
                "ideal view caches and the checker read memory in no time, which Ruby cannot do "
                "while a line is in transit: use --machine paper-classic"
            )
        if machine.memory.caches == "ruby" and not self.binary.identity.mesi_two_level:
            raise InputError(
                f"{self.binary.path} was built without Ruby's MESI_Two_Level protocol: "
                "use --machine paper-classic, or a binary that has it"
            )

    def simulate(
        self,
        trial: Trial,
        out: Path,
        watch: Watch,
        doing: str,
        script: str = "simulate.py",
        **stage: Any,
    ) -> None:
        """Run a script of configs/gem5/ once, with these of its settings changed."""
        out.mkdir(parents=True, exist_ok=True)
        spec = {
            "machine": trial.machine.model_dump(),
            "policy": UNSAFE,
            "library": "",
            "detailed": False,
            "vmlinux": trial.guest.kernel.vmlinux,
            "initramfs": trial.guest.initramfs,
            "command_line": _command_line(trial),
            "payload_address": PAYLOAD_ADDRESS,
            "seed": out / "seed.bin",
            "seed_address": SEED_ADDRESS,
            **dict.fromkeys(("restore", "payload", "checkpoint")),
            **stage,
        }
        (out / "spec.json").write_text(json.dumps(spec, default=str, indent=2))
        (out / "seed.bin").write_bytes(trial.guest.seed.to_bytes(SEED_BYTES, "little"))
        console = Console(out / "console.txt")
        for stale in (TERMINAL_FILE, "progress.txt", "measurement.json"):
            (out / stale).unlink(missing_ok=True)
        (out / TERMINAL_FILE).symlink_to(console.path.name)
        command = [self.binary.path, f"--outdir={out}", "--listener-mode=off"]
        supervise(
            "gem5",
            [str(word) for word in (*command, SCRIPTS / script, out / "spec.json")],
            console,
            out / "gem5.log",
            watch,
            env=ENVIRONMENT,
            status=lambda: f"{doing}: {read_log(out / 'progress.txt')}",
        )

    def _checkpoint(
        self, trial: Trial, watch: Watch, doing: str, inputs: list[Input], **stage: Any
    ) -> Path:
        def make(out: Path) -> None:
            # One checkpoint serves every policy, so it is made with none of their parameters.
            plain = replace(trial, policy=UNSAFE, library=None)
            self.simulate(plain, out, watch, doing, checkpoint=out / "checkpoint", **stage)

        watch.progress(doing)
        return cached("checkpoint", inputs, make, f"gem5: {doing}") / "checkpoint"

    def ready_checkpoint(self, trial: Trial, watch: Watch) -> Path:
        guest, machine = trial.guest, trial.machine
        # Nothing else about the machine matters to the atomic CPUs.
        shape = repr((machine.core.count, machine.core.tlb_entries, machine.memory.size_mb))
        inputs: list[Input] = [self.fingerprint, shape, _command_line(trial)]
        inputs += [guest.kernel.vmlinux, guest.initramfs]
        booted = self._checkpoint(trial, watch, "booting", inputs, until="booted")
        return self._checkpoint(
            trial,
            watch,
            "setting the job up",
            [*inputs, guest.payload, str(guest.seed)],
            restore=booted,
            payload=guest.payload,
            until="ready",
        )

    def simulate_in_detail(self, trial: Trial, watch: Watch) -> Measurement:
        """The third step, whether or not its outcome is in the cache."""
        ready = self.ready_checkpoint(trial, watch)
        self.simulate(
            trial, trial.out, watch, "measuring", restore=ready, until="done", **_in_detail(trial)
        )
        trial.console.require_success()
        return _measurement_in(trial.out)

    def measure(self, trial: Trial, watch: Watch) -> Measurement:
        """gem5 is deterministic, so a trial that has succeeded is never simulated again."""

        def make(entry: Path) -> None:
            self.simulate_in_detail(trial, watch)
            _copy_outputs(trial.out, entry)

        ready = self.ready_checkpoint(trial, watch)
        inputs: list[Input] = [ready.parent.name, *trial.policy_inputs]
        entry = cached("gem5-run", [*inputs, trial.machine.model_dump_json()], make, "")
        _copy_outputs(entry, trial.out)
        set_up = _measurement_in(ready.parent).host_seconds
        return _measurement_in(entry).model_copy(update={"start_up_seconds": set_up})

    def runs_together(self, first: Trial, second: Trial) -> bool:
        return False

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        return [self.measure(trial, watch) for trial in trials]

    def cannot_express(self, words: str) -> str | None:
        return None

    def _observe(self, trial: Trial, plays: Mapping[str, Play], watch: Watch) -> Observations:
        """All the plays start from one checkpoint."""
        folders = {name: trial.out / name for name in plays}
        for name, play in plays.items():
            observing.prepare(folders[name], play)
        (trial.out / "mailbox").write_bytes(Play("", 0).mailbox)
        self.simulate(
            trial,
            trial.out,
            watch,
            "playing",
            "observe.py",
            restore=self.ready_checkpoint(trial, watch),
            payload=trial.out / "mailbox",
            plays=list(folders.values()),
            **_in_detail(trial),
        )
        return {name: observing.read(folder) for name, folder in folders.items()}

    def observe_together(
        self, trials: Sequence[Trial], plays: Mapping[str, Play], watch: Watch
    ) -> list[Observations]:
        return [self._observe(trial, plays, watch) for trial in trials]


def _in_detail(trial: Trial) -> dict[str, Any]:
    return {"detailed": True, "policy": trial.policy, "library": trial.library or ""}


def _measurement_in(folder: Path) -> Measurement:
    return read_output(Measurement, (folder / "measurement.json").read_text())


def _copy_outputs(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in ("measurement.json", "console.txt", "gem5.log", "stats.txt", "config.ini"):
        shutil.copy(source / name, target / name)


def _command_line(trial: Trial) -> str:
    khz = trial.machine.core.clock_mhz * 1000
    return trial.guest.command_line(core_khz=khz, apic_khz=khz // APIC_CLOCK_DIVIDER)
