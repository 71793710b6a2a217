"""What it costs in memory to give each domain its own slab caches."""

from perspective_sim.studies.slabs.report import SlabReport

from .markdown import number, table, workload_name
from .stored import RESULTS

ROWS = {
    "utilisation_lost_points": ("utilisation lost, points", ".2f"),
    "more_memory_pct": ("more slab memory, %", ".1f"),
    "reassigned_pct": ("pages reassigned, % of frees", ".2f"),
}


def by_workload(metric: str) -> dict[str, float]:
    report = SlabReport.load(RESULTS / "paper/slab-study")
    return {name: slabs.figures()[metric] for name, slabs in report.workloads.items()}


def memory() -> str:
    rows = (
        [heading, *(number(value, style) for value in by_workload(metric).values())]
        for metric, (heading, style) in ROWS.items()
    )
    return table(["", *map(workload_name, by_workload("frees"))], rows)
