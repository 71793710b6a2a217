"""How much of the kernel each kind of view leaves out, and how much of a run it covers."""

from functools import cache

from perspective_sim.studies.survey.report import Survey

from .markdown import paragraph, span, table, workload_name
from .stored import RESULTS

LEFT_OUT = "functions_left_out_pct"
COVERED = "instructions_covered_pct"
MEASURED_PROGRAMS = {
    "lebench": "/bin/lebench",
    "httpd": "/usr/sbin/apache2",
    "nginx": "/usr/sbin/nginx",
    "memcached": "/usr/bin/memcached",
    "redis": "/usr/bin/redis-server",
}


@cache
def report() -> Survey:
    return Survey.load(RESULTS / "paper/survey")


def by_workload(view: str, metric: str) -> dict[str, float]:
    return {w: value for w, _, v, m, value in report().rows() if (v, m) == (view, metric)}


def over_workloads(view: str, metric: str, style: str = ".0f") -> str:
    return span(by_workload(view, metric).values(), style)


def left_out() -> str:
    views = ("static", "dynamic", "exact")

    def cell(workload: str, view: str) -> str:
        count = by_workload(view, "functions_left_out")[workload]
        return f"{count:,} ({by_workload(view, LEFT_OUT)[workload]:.1f}%)"

    rows = (
        [workload_name(name), *(cell(name, view) for view in views), f"{covered:.2f}"]
        for name, covered in by_workload("dynamic", COVERED).items()
    )
    corner = f"functions left out, of {report().kernel.functions:,}"
    return table([corner, *views, "dynamic view's share of a second run, %"], rows)


def other_views() -> str:
    kept = span((each.views["dynamic"].functions for each in report().workloads.values()), ",.0f")
    return paragraph(
        f"""A static view has {over_workloads("static", COVERED, ".1f")}% of the second run's
        instructions.
        With `--direct` it has {over_workloads("static --direct", COVERED)}%, and leaves out
        {over_workloads("static --direct", LEFT_OUT)}% of the functions.
        With `--indirect` it has {over_workloads("static --indirect", COVERED)}%, but it leaves out
        only {over_workloads("static --indirect", LEFT_OUT)}%. A dynamic view keeps
        {kept} functions, where the paper's keeps about 1,400."""
    )


def system_calls() -> str:
    programs = [report().workloads[name].programs[path] for name, path in MEASURED_PROGRAMS.items()]
    lists = {
        "reachable": [each.reachable for each in programs],
        "made, by strace in the guest": [each.made for each in programs],
        "made and not reachable": [each.missing for each in programs],
        "unresolved sites": [each.unresolved for each in programs],
    }
    rows = ([name, *(str(len(calls)) for calls in row)] for name, row in lists.items())
    return table(["system calls", *map(workload_name, MEASURED_PROGRAMS)], rows)
