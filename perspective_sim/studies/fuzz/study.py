"""perspective leak-fuzz"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from perspective_sim.build import policies
from perspective_sim.config import reader
from perspective_sim.config.scheme import UNSAFE, Scheme, with_baselines
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import InputError
from perspective_sim.files import write_whole
from perspective_sim.options import OnEngine, count, list_option, machine_option, option
from perspective_sim.resuming import held_in
from perspective_sim.studies.fuzz import sandbox, saved
from perspective_sim.studies.fuzz.listing import listing
from perspective_sim.studies.fuzz.program import THREATS, Threat
from perspective_sim.studies.fuzz.report import MOST_NUMBERS, Fuzzing, Search
from perspective_sim.studies.fuzz.search import BATCH_CASES, Fuzzer
from perspective_sim.studies.fuzz.secrecy import promised
from perspective_sim.studies.study import Bench, Study

TIME_LIMIT_SECONDS = 1800
CONTROL_CASES = 100
MOST_CASES = 100_000_000


def _searches_in(file: Path) -> Iterator[tuple[str | None, Search]]:
    return ((each.key, each) for each in Fuzzing.load_file(file).schemes.values())


@dataclass(frozen=True, kw_only=True)
class LeakFuzz(OnEngine, Study):
    NAME = "leak-fuzz"
    SUMMARY = "Search for leaks under a scheme, with generated programs in the simulated guest."
    REPORT = Fuzzing

    machine: str = machine_option("paper-classic")
    scheme: str = option("perspective", "a name in configs/schemes/, or a file")
    cases: int | None = option(
        None,
        f"how many (default: {BATCH_CASES['qemu']} on qemu, {BATCH_CASES['gem5']} on gem5)",
        type=count,
        metavar="N",
    )
    seed: int = option(0, "another one gives other cases (default: 0)", type=int, metavar="N")
    threat: Sequence[str] = list_option(
        f"any of {', '.join(THREATS)} (default: those that the scheme promises to stop)"
    )
    findings: int = option(3, "minimise and save this many leaks", type=count, metavar="N")
    resume: bool = option(False, "keep the cases that have already run", action="store_true")

    def _threats(self, promises: Sequence[Threat]) -> list[Threat]:
        names = self.threat or promises or THREATS
        threats = list(reader.pick("threat", names, {each: each for each in THREATS}).values())
        if not {"active", "passive"} & {*threats}:
            raise InputError("the threats must include active or passive, or nothing is secret")
        return threats

    def run(self, bench: Bench) -> Fuzzing:
        if (self.cases or 0) > MOST_CASES or self.findings > MOST_NUMBERS:
            raise InputError(f"the limits are {MOST_CASES:,} cases and {MOST_NUMBERS} findings")
        scheme, machine = load_scheme(self.scheme, bench.kernel), self.load_machine()
        [control] = (each for each in with_baselines([scheme]) if each.name == UNSAFE)
        sandbox.require_own_views(scheme)
        promises = promised(scheme, scheme.machine(machine).hardware)
        threats, engine = self._threats(promises), self.load_engine()
        policies.require_known([control, scheme], machine)
        engine.require_support(scheme.machine(machine))
        pool = bench.pool(self, TIME_LIMIT_SECONDS)
        held = held_in([bench.folder.path / Fuzzing.FILE_NAME] * self.resume, _searches_in)

        def searched(under: Scheme, cases: int, findings: int) -> Search:
            trial = sandbox.trial_of(under, machine, bench.out / under.name)
            fuzzer = Fuzzer(
                under.name,
                engine,
                trial,
                self.seed,
                threats,
                restricted=scheme.maps_its_dsv,
                mapped=under.maps_its_dsv,
            )
            search = Search(definition=under.model_dump(), key=fuzzer.key)
            if earlier := held.get(fuzzer.key):
                search.tally, search.findings = earlier.tally, earlier.findings
            fuzzer.extend(search, cases, pool, resume=self.resume)
            fuzzer.explain(search, findings, pool)
            return search

        searches = {} if scheme == control else {UNSAFE: searched(control, CONTROL_CASES, 0)}
        cases = self.cases or BATCH_CASES[engine.name]
        searches[scheme.name] = searched(scheme, cases, self.findings)
        for each in searches[scheme.name].findings:
            saved.save(each.program, bench.out / f"{each.name}.json")
            write_whole(bench.out / f"{each.name}.txt", listing(each.program, each.differences))
        return Fuzzing(
            engine=engine.name,
            engine_version=engine.version,
            machine=machine.model_dump(),
            seed=self.seed,
            threats=threats,
            promised=promises,
            scheme=scheme.name,
            control=UNSAFE,
            schemes=searches,
        )
