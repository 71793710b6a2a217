"""Running generated cases under one scheme, in batches that are kept as they end."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from perspective_sim.build import tools
from perspective_sim.build.store import digest
from perspective_sim.engines.engine import Engine, Trial, key_of
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.resuming import Store
from perspective_sim.studies.fuzz import sandbox
from perspective_sim.studies.fuzz.generator import generate
from perspective_sim.studies.fuzz.minimise import minimise
from perspective_sim.studies.fuzz.program import Program, Threat
from perspective_sim.studies.fuzz.report import MOST_NUMBERS, Finding, Search, Tally
from perspective_sim.studies.fuzz.sandbox import Judge

log = logging.getLogger(__name__)

BATCHES = Store("leak-fuzz", Tally)
BATCH_CASES = {"qemu": 2000, "gem5": 100}
BATCHES_BETWEEN_NOTES = 10  # for a log, which has no live line


@dataclass(frozen=True)
class Fuzzer:
    name: str
    engine: Engine
    trial: Trial
    seed: int
    threats: Sequence[Threat]
    restricted: bool = False  # as in a program
    mapped: bool = False  # as in a scheme's view

    @cached_property
    def key(self) -> str:
        cases = repr((self.seed, list(self.threats), self.restricted, self.mapped))
        return digest([key_of(self.engine, self.trial), cases, Path(__file__).parent])

    def _program(self, number: int) -> Program:
        return generate(self.seed, number, self.threats, restricted=self.restricted)

    def run_batch(self, numbers: range, judge: Judge) -> Tally:
        start = time.monotonic()
        found = judge([self._program(number) for number in numbers])
        leaking = [number for number, leak in zip(numbers, found, strict=True) if leak]
        return Tally(
            cases=len(numbers),
            leaks=len(leaking),
            numbers=leaking[:MOST_NUMBERS],
            seconds=time.monotonic() - start,
        )

    def _batches(self, first: int, cases: int) -> Iterator[range]:
        size = BATCH_CASES[self.engine.name]
        while first < cases:
            yield range(first, first := min(first - first % size + size, cases))

    def extend(self, search: Search, cases: int, pool: Pool, *, resume: bool) -> None:
        """To so many cases. After a failure, the tally ends where the first batch is missing."""
        keys = {b: digest([self.key, repr(b)]) for b in self._batches(search.tally.cases, cases)}
        ended = {b: BATCHES.restore(key) for b, key in keys.items() if resume and BATCHES.has(key)}
        waiting = iter([batch for batch in keys if batch not in ended])
        workers = min(pool.jobs or tools.cores(), len(keys) - len(ended))
        labels = {self.name + f" {n}" * (workers > 1): str(n) for n in range(1, workers + 1)}

        def so_far() -> str:
            tally = sum(list(ended.values()), search.tally)
            return f"{tally.cases:,} of {cases:,} cases, and {tally.leaks:,} leak"

        def take_batches(judge: Judge, watch: Watch) -> None:
            for batch in waiting:
                if search.error or watch.cancelled.is_set():
                    return
                ended[batch] = self.run_batch(batch, judge)
                BATCHES.keep(keys[batch], ended[batch])
                if len(ended) % BATCHES_BETWEEN_NOTES == 0:
                    log.info("%s: %s", self.name, so_far())

        def work(label: str, watch: Watch) -> str | None:
            trial = replace(self.trial, out=self.trial.out / labels[label])
            counting = replace(watch, progress=lambda now: watch.progress(f"{so_far()}; {now}"))
            try:
                with sandbox.opened(self.engine, trial, counting, mapped=self.mapped) as judge:
                    take_batches(judge, watch)
            except RunError as error:
                search.error = search.error or str(error)
            return search.error

        pool.run(labels, work, failed=bool)
        for batch in keys:
            if batch.start == search.tally.cases and batch in ended:
                search.tally += ended[batch]

    def finding(self, number: int, judge: Judge) -> Finding:
        program = self._program(number)
        [seen] = judge([program])
        if seen:
            program, seen = minimise(program, seen, judge)
        return Finding(number=number, program=program, differences=seen)

    def explain(self, search: Search, most: int, pool: Pool) -> None:
        """Minimises the first so many cases that leaked."""
        numbers = search.tally.numbers[len(search.findings) : most]

        def work(_: str, watch: Watch) -> str | None:
            try:
                with sandbox.opened(self.engine, self.trial, watch, mapped=self.mapped) as judge:
                    for number in numbers:
                        search.findings.append(self.finding(number, judge))
            except RunError as error:
                search.error = search.error or str(error)
            return search.error

        pool.run(["minimising"] if numbers else [], work, failed=bool)
