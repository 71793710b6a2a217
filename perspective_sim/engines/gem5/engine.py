"""The reference engine. QEMU boots the guest and sets its job up, and gem5 goes on from there."""

import shutil
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from perspective_sim.build.store import cached, digest
from perspective_sim.config.machine import Machine
from perspective_sim.engines.engine import Measurement, Observations, Trial, key_of
from perspective_sim.engines.gem5 import calibration, observing, sampling, script, state
from perspective_sim.engines.gem5.binary import SCRIPTS, Gem5Binary
from perspective_sim.engines.gem5.sampling import Stretch
from perspective_sim.engines.observation import Channels, Compare, Pairs, Play
from perspective_sim.engines.qemu import stopping
from perspective_sim.engines.qemu.snapshot import Snapshot
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError, RunError
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import PAYLOAD_ADDRESS

OUTPUTS = ("measurement.json", "console.txt", "gem5.log", "stats.txt", "config.ini")


def _snapshots(
    trial: Trial, ready: Snapshot, stretches: Sequence[Stretch], watch: Watch
) -> Generator[Snapshot, None, None]:
    """The guest at the start of each stretch. Each holds until the next is asked for."""
    stops = [stretch.start for stretch in stretches]
    if stops[0] == Stretch().start:
        yield ready
        del stops[0]
    if not stops:
        return
    with stopping.running(trial, ready, stops[0], trial.out / "qemu", watch, "skipping") as run:
        for stop, following in zip(stops, [*stops[1:], stopping.END], strict=True):
            arrival = run.arrive()
            if arrival.marker or len(arrival.markers) != stop.markers:
                raise RunError("the workload's runs differ too much to be sampled: use --whole")
            yield run.snapshot(arrival, following)


class Gem5Engine:
    name = "gem5"
    slowdown = 50

    def __init__(self, binary: Gem5Binary) -> None:
        self.binary = binary

    @cached_property
    def version(self) -> str:
        identity = self.binary.identity
        drivers = digest([SCRIPTS, Path(__file__).parent, stopping.fingerprint()])[:16]
        return f"{identity.version}, extension {identity.fingerprint}, scripts {drivers}"

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.name, self.version, self.binary.hash])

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
        calibration.require_right_machine(self.binary, machine.memory.caches)

    def simulate(
        self,
        trial: Trial,
        snapshot: Snapshot,
        out: Path,
        watch: Watch,
        doing: str,
        name: str = "simulate.py",
        **settings: Any,
    ) -> None:
        """Run a script of configs/gem5/ once, with these of its settings changed."""
        usual = {
            "machine": trial.machine.model_dump(),
            "scheme": script.unit_parameters(trial),
            "disks": [asdict(window) for window in trial.guest.windows],
            "snapshot": state.of(snapshot, trial.machine),
        }
        console = script.run(self.binary, name, usual | settings, out, watch, doing)
        Console.begun(out, snapshot.console + console.path.read_bytes())

    def _whole(self, trial: Trial, ready: Snapshot, watch: Watch) -> Measurement:
        self.simulate(trial, ready, trial.out, watch, "measuring")
        trial.console.require_success()
        return script.measurement_in(trial.out).model_copy(update={"output": trial.output()})

    def _sampled(self, trial: Trial, ready: Snapshot, watch: Watch) -> Measurement:
        """QEMU runs the job to find its markers, and again to stop where each stretch starts."""
        with (
            ready.copy() as copy,
            stopping.running(trial, copy, stopping.END, trial.out, watch, "looking ahead") as run,
        ):
            ahead = run.arrive()
        trial.console.require_success()

        stretches = sampling.plan(ahead.markers, trial.guest.seed)
        folders = [trial.out / f"stretch={n + 1}" for n in range(len(stretches))]
        with closing(_snapshots(trial, ready, stretches, watch)) as snapshots:
            for stretch, out, snapshot in zip(stretches, folders, snapshots, strict=True):
                doing = f"stretch {folders.index(out) + 1} of {len(folders)}"
                window = stretch.window and asdict(stretch.window)
                self.simulate(
                    trial, snapshot, out, watch, doing, markers=stretch.markers, window=window
                )
        whole = sampling.combined(stretches, [script.measurement_in(out) for out in folders])
        shutil.copy(folders[0] / "config.ini", trial.out)
        for name in ("gem5.log", "stats.txt"):
            (trial.out / name).write_bytes(b"".join((out / name).read_bytes() for out in folders))
        for out in folders:
            shutil.rmtree(out)
        return whole.model_copy(update={"start_up_seconds": ahead.seconds})

    def simulate_in_detail(self, trial: Trial, watch: Watch) -> Measurement:
        """Whether or not the outcome is in the cache."""
        with stopping.ready(trial, watch) as ready:
            found = (self._sampled if trial.sampled else self._whole)(trial, ready, watch)
        found.start_up_seconds += ready.seconds
        (trial.out / "measurement.json").write_text(found.model_dump_json())
        return found

    def measure(self, trial: Trial, watch: Watch) -> Measurement:
        """gem5 is deterministic, so a trial that has succeeded is never simulated again."""

        def make(entry: Path) -> None:
            self.simulate_in_detail(trial, watch)
            _copy_outputs(trial.out, entry)

        entry = cached("gem5-run", [key_of(self, trial)], make, "")
        _copy_outputs(entry, trial.out)
        return script.measurement_in(entry)

    def runs_together(self, first: Trial, second: Trial) -> bool:
        return False

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        return [self.measure(trial, watch) for trial in trials]

    def _play(
        self,
        trial: Trial,
        snapshot: Snapshot,
        mailboxes: Mapping[Path, bytes],
        watch: Watch,
        address: int = PAYLOAD_ADDRESS,
        lead_in: bool = False,
    ) -> None:
        """Each of these folders gets the traces of a play with its mailbox at that address."""
        for folder, mailbox in mailboxes.items():
            observing.prepare(folder, mailbox)
        shutil.copy(next(iter(mailboxes)) / "mailbox", trial.out)
        payload = {"file": trial.out / "mailbox", "address": address}
        settings = {"payload": payload, "plays": list(mailboxes), "lead_in": lead_in}
        self.simulate(trial, snapshot, trial.out, watch, "playing", "observe.py", **settings)

    def _observe(self, trial: Trial, plays: Mapping[str, Play], watch: Watch) -> Observations:
        """All the plays start from one snapshot."""
        mailboxes = {trial.out / name: play.mailbox for name, play in plays.items()}
        with stopping.ready(trial, watch) as ready:
            self._play(trial, ready, mailboxes, watch)
        return {name: observing.read(trial.out / name) for name in plays}

    def observe_together(
        self, trials: Sequence[Trial], plays: Mapping[str, Play], watch: Watch
    ) -> list[Observations]:
        return [self._observe(trial, plays, watch) for trial in trials]

    @contextmanager
    def comparing(self, trial: Trial, watch: Watch) -> Iterator[Compare]:
        """Each run is a play that has it at the head of the queue."""
        traces = trial.out / "traces"

        def compare(pairs: Pairs) -> list[tuple[Channels, Channels] | None]:
            runs = {traces / str(number): run for number, run in enumerate(pairs.runs)}
            with ready.copy() as snapshot:
                snapshot.write(PAYLOAD_ADDRESS, pairs.memory)
                self._play(trial, snapshot, runs, watch, PAYLOAD_ADDRESS + pairs.queue, True)
            seen = {folder: observing.read(folder).channels for folder in runs}
            return [
                None if observing.same(first, second) else (seen[first], seen[second])
                for first, second in zip([*runs][::2], [*runs][1::2], strict=True)
            ]

        try:
            with stopping.ready(trial, watch) as ready:
                yield compare
        finally:
            shutil.rmtree(traces, ignore_errors=True)


def _copy_outputs(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in OUTPUTS:
        shutil.copy(source / name, target / name)
