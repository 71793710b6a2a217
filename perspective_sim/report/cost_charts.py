"""What each scheme costs."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.report import labels, paper, style
from perspective_sim.report.chart import Cell, Chart
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import OVERHEAD, ByTest, Series, stops_under
from perspective_sim.results.metrics import ALL
from perspective_sim.results.tables import heading_of

WITHOUT_UNKNOWN = "perspective-unknown-public"


def _groups(every: Iterable[Series]) -> dict[str, list[str]]:
    """The schemes of each figure, by what its title ends with. Of too many, the first has the
    families that the paper compares, and every other family gets its own."""
    families = {name: each.traits[name].family for each in every for name in each.defences}
    first = {families[name] for name in paper.LEBENCH_OVERHEAD if name in families}
    groups: dict[str, list[str]] = {}
    for name, family in families.items():
        apart = len(families) > style.DISTINCT_LOOKS and family not in first
        groups.setdefault(f": {family}" if apart else "", []).append(name)
    return dict(sorted(groups.items()))


def overhead(found: Collection) -> Iterator[Chart]:
    shown = found.main_and_full_load()
    for ending, schemes in _groups(shown.values()).items():
        yield Chart(
            f"overhead{ending}",
            f"Mean overhead{ending}",
            "Extra time against each scheme's baseline. "
            "For a server, the paper's figure is the mean of its four.",
            "workload",
            {row: {s: each.get(s, OVERHEAD) for s in schemes} for row, each in shown.items()},
            "bars",
            "overhead, %",
            paper={row: paper.overheads(each.setting.workload) for row, each in shown.items()},
            stops={row: each.stops for row, each in shown.items()},
        )


def lebench(found: Collection) -> Iterator[Chart]:
    def latency(series: Series, scheme: str, test: str) -> Cell:
        return series.derive(scheme, lambda run: 1 + run[test][OVERHEAD] / 100)

    for each in (series for series in found.main() if series.setting.workload == "lebench"):
        rows = {heading_of(test): test for test in [*each.tests, ALL]}
        which = each.label.removeprefix("lebench, ")
        for ending, schemes in _groups([each]).items():
            yield Chart(
                f"lebench-{which}{ending}",
                f"LEBench latency ({which}){ending}",
                "The K-best time of each test, where a scheme's baseline is 1.",
                "test",
                {row: {s: latency(each, s, t) for s in schemes} for row, t in rows.items()},
                "bars",
                "normalised latency",
                ".2f",
                paper={"mean": {s: 1 + pct / 100 for s, pct in paper.LEBENCH_OVERHEAD.items()}},
                stops=dict.fromkeys(rows, each.stops),
            )


def servers(found: Collection) -> Iterator[Chart]:
    def lost(run: ByTest) -> float:
        overheads = [metrics[OVERHEAD] for test, metrics in run.items() if test != ALL]
        return fmean(100 * pct / (100 + pct) for pct in overheads)

    def rate(run: ByTest) -> float:
        return fmean(m["operations_per_second"] for test, m in run.items() if test != ALL)

    every = found.main_and_full_load().items()
    shown = [(label, each) for label, each in every if each.setting.workload in paper.SERVERS]
    yield Chart(
        "throughput",
        "Server throughput lost",
        "The paper's figure is the mean of its four servers.",
        "server",
        {label: {s: each.derive(s, lost) for s in each.defences} for label, each in shown},
        "bars",
        "throughput lost, %",
        paper={label: paper.THROUGHPUT_LOST for label, _ in shown},
        stops={label: each.stops for label, each in shown},
    )
    yield Chart(
        "requests",
        f"Requests a second under {UNSAFE}",
        "The mean over a server's tests. At the quick size its client shares its core.",
        "server",
        {label: {UNSAFE: each.derive(UNSAFE, rate)} for label, each in shown},
        style=",.0f",
        paper={n: {UNSAFE: paper.REQUESTS_A_SECOND[s.setting.workload]} for n, s in shown},
    )
    lightest_first = sorted(found.on_machine(), key=lambda s: s.total_load)
    by_server = (s for name in paper.SERVERS for s in lightest_first if s.setting.workload == name)
    sized = labels.by_label(by_server, lambda s: f"{s.label}, {s.setting.size}")
    yield Chart(
        "kernel-share",
        f"Time in the kernel under {UNSAFE}, in %",
        "Of the busy cycles of the server and its client. Only the qemu engine counts them.",
        "server",
        {label: {UNSAFE: s.get(UNSAFE, "kernel_share_pct")} for label, s in sized.items()},
        paper={n: {UNSAFE: paper.KERNEL_SHARE[s.setting.workload]} for n, s in sized.items()},
    )


def software_and_hardware(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "software-and-hardware",
        "Software against hardware cost",
        "Software is the overhead of bookkeeping, and hardware what perspective adds to it.",
        "workload",
        {
            each.label: {"software": each.get("bookkeeping", OVERHEAD), "hardware": hardware}
            for each in found.main()
            if (hardware := each.gap("perspective", "bookkeeping"))
        },
        "stacked",
        "overhead, %",
        stops=stops_under("perspective", found.main(), ["software", "hardware"]),
        under="perspective",
    )


def unknown_memory(found: Collection) -> Iterator[Chart]:
    main = found.main()
    yield Chart(
        "unknown-memory",
        "The cost of unknown memory",
        "The points of overhead that go if memory with no owner is in every DSV.",
        "workload",
        {s.label: {"points": s.gap("perspective", WITHOUT_UNKNOWN)} for s in main},
        paper={
            each.label: {"points": paper.UNKNOWN_MEMORY_POINTS}
            for each in main
            if each.setting.workload == "lebench"
        },
        stops=stops_under(WITHOUT_UNKNOWN, main, ["points"]),
        under=WITHOUT_UNKNOWN,
    )


def every_run(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "every-run",
        "Every run",
        "Mean overhead in %, with each machine's differences from the paper's.",
        "run",
        {
            each.name: {s: each.get(s, OVERHEAD) for s in each.runs if s != UNSAFE}
            for each in found.series
        },
        stops={each.name: each.stops for each in found.series},
    )
