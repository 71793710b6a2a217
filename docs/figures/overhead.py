"""What the schemes cost at the quick size, and why."""

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.workload import EVALUATED
from perspective_sim.report import paper
from perspective_sim.report.collection import collect
from perspective_sim.report.series import OVERHEAD
from perspective_sim.results import metrics, record
from perspective_sim.results.metrics import ALL, Metrics

from . import stored
from .markdown import code, listed, number, paragraph, table, workload_name
from .stored import main_folder

LEBENCH = main_folder("lebench")
DEFENCES = "paper/defences/lebench"
CAUSES_AND_HITS = {
    "ISV miss": "holds_isv_miss_pki",
    "outside the ISV": "holds_isv_outside_pki",
    "DSV miss": "holds_dsv_miss_pki",
    "outside the DSV": "holds_dsv_outside_pki",
    "ISV hit %": "isv_hit_pct",
    "DSV hit %": "dsv_hit_pct",
}


def by_scheme() -> str:
    def published(figures: dict[str, float], scheme: str) -> str:
        return number(figures[scheme]) if scheme in figures else ""

    rows = (
        [
            code(scheme),
            number(stored.estimate(LEBENCH, scheme)),
            published(paper.LEBENCH_OVERHEAD, scheme),
            *(number(stored.estimate(main_folder(name), scheme)) for name in paper.SERVERS),
            published(paper.THROUGHPUT_LOST, scheme),
        ]
        for scheme in stored.schemes(LEBENCH)
    )
    return table(["scheme", "LEBench", "the paper", *paper.SERVERS, "the paper"], rows)


def kernel_shares() -> str:
    shares = (
        f"{stored.mean(main_folder(name), UNSAFE, 'kernel_share_pct'):.0f}% "
        f"for {workload_name(name)}"
        for name in EVALUATED
    )
    return paragraph(f"Under `unsafe`, the kernel's share of the time is {listed(shares)}.")


def holds() -> str:
    def row(workload: str) -> list[str]:
        folder = main_folder(workload)
        ours = (stored.mean(folder, "perspective", metric) for metric in CAUSES_AND_HITS.values())
        fenced = stored.mean(folder, "fence", "holds_pki")
        return [workload_name(workload), *map(number, ours), number(fenced, ".0f")]

    return table(["workload", *CAUSES_AND_HITS, "`fence`'s holds"], map(row, EVALUATED))


def _by_value(part: str, workload: str, setting: str) -> dict[int, Metrics]:
    """`perspective` with seed 0, for the usual value of a hardware setting and the part's own."""
    results = collect([stored.RESULTS / "paper" / part / workload]).results.values()
    usual = record.load(stored.RESULTS / main_folder(workload))
    return {
        result.machine["hardware"][setting]: metrics.by_seed(result, "perspective")[0][ALL]
        for result in (usual, *results)
    }


def isv_reach() -> str:
    lebench, redis = (_by_value("isv-reach", w, "isv_entry_reach") for w in ("lebench", "redis"))
    rows = (
        [
            f"{reach:,}",
            number(lebench[reach]["isv_entry_bits"], ",.0f"),
            *(
                number(each[reach][m])
                for each in (lebench, redis)
                for m in (OVERHEAD, "isv_hit_pct")
            ),
        ]
        for reach in sorted(lebench)
    )
    headings = [
        "reach, bytes",
        "bits an entry",
        "LEBench",
        "its ISV hit %",
        "redis",
        "its ISV hit %",
    ]
    return table(headings, rows, text_columns=())


def more_entries() -> str:
    def gain(view: str, workload: str) -> str:
        costs = _by_value(f"{view}-entries", workload, f"{view}_entries")
        return number(costs[128][OVERHEAD] - costs[512][OVERHEAD])

    return paragraph(
        f"""With 512 entries in place of 128, the ISV cache gains {gain("isv", "lebench")}
        points on LEBench and {gain("isv", "redis")} on redis, where two containers share it. The
        DSV cache gains {gain("dsv", "lebench")} and {gain("dsv", "redis")}."""
    )


def controls() -> str:
    schemes = ("fence", "bookkeeping", "control-empty", "control-full")
    cost = {scheme: stored.first_seed(LEBENCH, scheme) for scheme in schemes}
    columns = {
        "`fence` + `bookkeeping`": cost["fence"] + cost["bookkeeping"],
        "`control-empty`": cost["control-empty"],
        "`bookkeeping`": cost["bookkeeping"],
        "`control-full`": cost["control-full"],
    }
    return table(list(columns), [[number(value) for value in columns.values()]], text_columns=())


def other_defences() -> str:
    def row(scheme: str) -> list[str]:
        series = stored.series(LEBENCH)
        costs = (number(stored.estimate(main_folder(w), scheme)) for w in ("lebench", "nginx"))
        return [code(scheme), code(series.baselines[scheme]), *costs, series.stops_of(scheme)]

    schemes = (name for name in stored.schemes(DEFENCES) if name in stored.series(LEBENCH).compared)
    headings = ["scheme", "against", "LEBench", "nginx", "attacks stopped"]
    return table(headings, map(row, schemes), (0, 1))
