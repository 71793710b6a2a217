"""A sweep as a whole: its tables, and one tidy table of all its points."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import metrics, precision, promises
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import CONFIDENCE, estimate
from perspective_sim.results.report import COLUMNS
from perspective_sim.results.tables import render_table
from perspective_sim.sweeps.points import Point

Outcomes = Sequence[tuple[Point, Result]]


def _overhead(seeds: Sequence[Result], scheme: str) -> str:
    by_seed = [precision.mean_overheads(result.schemes, scheme) for result in seeds]
    if not all(by_seed):
        return "failed"
    return f"{estimate([overhead for boots in by_seed for overhead in boots]):+.1f}"


def _on_precision(outcomes: Outcomes) -> list[str]:
    """Which points stopped for their budget, if the part aims at a precision."""
    goal = outcomes[0][1].goal
    if goal.precision is None:
        return []
    short = defaultdict[str, list[str]](list)
    for point, result in outcomes:
        if not precision.is_met(goal, result.schemes):
            short[precision.why_it_ended(goal, result.schemes)].append(f"  {point.folder}")
    lines = [line for why, folders in short.items() for line in (f"{why}, in:", *folders)]
    return lines or [f"{precision.why_it_ended(goal, outcomes[0][1].schemes)}."]


def _table(part: str, outcomes: Outcomes) -> str:
    first, places = outcomes[0][0], defaultdict[tuple[str, ...], list[Result]](list)
    for point, result in outcomes:
        places[result.workload, *map(str, point.settings.values())].append(result)
    schemes = [scheme.name for scheme in first.experiment.schemes if scheme.name != UNSAFE]
    stops = {s: {promises.in_words(seeds[0], s) for seeds in places.values()} for s in schemes}

    def cell(seeds: Sequence[Result], scheme: str) -> str:
        """An axis may change what a scheme stops."""
        own = f" ({promises.in_words(seeds[0], scheme)})" if len(stops[scheme]) > 1 else ""
        return _overhead(seeds, scheme) + own

    rows = [[*place, *(cell(seeds, s) for s in schemes)] for place, seeds in places.items()]
    overall = ["in brackets" if len(words) > 1 else min(words) for words in stops.values()]
    rows.append([promises.HEADING, *("" for _ in first.settings), *overall])
    label = f"{part}, {first.experiment.size_name}, engine {first.engine.name}"
    if (seeds := len(outcomes) // len(places)) > 1:
        label += f", {CONFIDENCE:.0%} confidence over {seeds} seeds"
    elif any(run.boots > 1 for _, result in outcomes for run in result.schemes.values()):
        label += f", {CONFIDENCE:.0%} confidence over boots"
    headings = ["workload", *first.settings, *schemes]
    table = render_table(f"Mean overhead against {UNSAFE}, in % ({label})", headings, rows)
    baselines = metrics.other_baselines(result for _, result in outcomes)
    return "\n".join([table, promises.key_to(overall), *baselines, *_on_precision(outcomes)])


def render(outcomes: Outcomes) -> str:
    parts = dict.fromkeys(point.part for point, _ in outcomes)
    tables = (_table(part, [pair for pair in outcomes if pair[0].part == part]) for part in parts)
    return "\n\n".join(tables) + "\n"


def to_csv(outcomes: Outcomes) -> str:
    """The usual columns, and then the part, the seed and each axis."""
    axes = list(dict.fromkeys(key for point, _ in outcomes for key in point.settings))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*COLUMNS, "part", "seed", *axes])
    for point, result in outcomes:
        # A part that leaves a policy's parameter alone has no value for it.
        keys = (axis.split(".") for axis in axes)
        machine = (result.machine[section].get(key, "") for section, key in keys)
        place = [point.part, result.seed, *machine]
        _, *rows = csv.reader(metrics.to_csv(result).splitlines())
        writer.writerows([*row, *place] for row in rows)
    return text.getvalue()


def render_plan(points: Sequence[Point]) -> str:
    rows = (
        [str(p.folder), p.engine.name, p.experiment.size_name, ", ".join(scheme_names(p))]
        for p in points
    )
    title = f"{len(points)} points, with {sum(len(scheme_names(p)) for p in points)} trials a boot"
    return render_table(title, ["folder", "engine", "size", "schemes"], rows, text_columns=4)


def scheme_names(point: Point) -> list[str]:
    return [scheme.name for scheme in point.experiment.schemes]
