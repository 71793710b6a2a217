"""How precise an experiment's overheads are, and whether it needs more boots.

All schemes boot with the same seeds, so each boot gives one overhead, and the interval is theirs.
"""

import math
from collections.abc import Mapping
from statistics import fmean

from perspective_sim.config.goal import MOST_BOOTS, Goal
from perspective_sim.results.record import SchemeResult
from perspective_sim.results.repeats import CONFIDENCE, estimate

# Fewer often agree by chance, and stopping then would make the intervals too narrow.
FEWEST_BOOTS = 6

Runs = Mapping[str, SchemeResult]


def overheads(runs: Runs, scheme: str) -> dict[str, list[float]]:
    """In %, by test and boot. There is none if the scheme or its baseline failed."""
    run = runs[scheme]
    baseline = runs.get(run.baseline)
    if baseline is None or baseline.error or run.error:
        return {}
    return {
        test: [
            100 * (ours / theirs - 1)
            for ours, theirs in zip(timing.by_boot, baseline.tests[test].by_boot, strict=False)
        ]
        for test, timing in run.tests.items()
        if test in baseline.tests
    }


def mean_overheads(runs: Runs, scheme: str) -> list[float]:
    """Over the tests, by boot."""
    return [fmean(boot) for boot in zip(*overheads(runs, scheme).values(), strict=False)]


def _widest_margin(runs: Runs) -> float | None:
    """None if nothing is compared."""
    compared = (mean_overheads(runs, name) for name, run in runs.items() if run.baseline != name)
    margins = [estimate(each).margin for each in compared if each]
    return max((math.inf if margin is None else margin for margin in margins), default=None)


def _boots_of(runs: Runs) -> int:
    return max((run.boots for run in runs.values()), default=0)


def boots_wanted(goal: Goal, runs: Runs) -> int:
    """How many each scheme that has not failed should have before this is asked again."""
    if goal.precision is None or goal.budget is None:
        return goal.boots or 1
    done, live = _boots_of(runs), [run for run in runs.values() if not run.error]
    margin = _widest_margin(runs)
    if margin is None or any(run.boots < done for run in live):
        return max(done, 1)
    if done < FEWEST_BOOTS:
        wanted = FEWEST_BOOTS
    else:  # a margin shrinks with the root of the boots, but few boots may overstate it
        wanted = min(math.ceil(done * (margin / goal.precision) ** 2), 2 * done, MOST_BOOTS)
    spent = max(run.start_up_seconds + run.host_seconds for run in live)
    affordable = math.floor(done * goal.budget / spent) if spent else wanted
    return max(done, min(wanted, affordable))


def is_met(goal: Goal, runs: Runs) -> bool:
    margin = _widest_margin(runs)
    if goal.precision is None or margin is None:
        return True
    return margin <= goal.precision and _boots_of(runs) >= FEWEST_BOOTS


def why_it_ended(goal: Goal, runs: Runs) -> str:
    """For a goal that has a precision."""
    aim = f"the precision of ± {goal.precision:g} points"
    if is_met(goal, runs):
        return f"Every mean has reached {aim}"
    limit = f"limit of {MOST_BOOTS} boots"
    if _boots_of(runs) < MOST_BOOTS:
        limit = f"budget of {goal.budget:g} CPU-seconds a scheme"
    return f"The {limit} ended before every mean had reached {aim}"


def in_words(goal: Goal, runs: Runs) -> list[str]:
    """A sentence on the intervals, and one on why the boots stopped."""
    boots, lines = _boots_of(runs), []
    if _widest_margin(runs) is None:
        return []
    if boots > 1:
        lines.append(f"Each ± is a {CONFIDENCE:.0%} interval over {boots} boots.")
    if goal.precision is None:
        return lines
    alone = " One boot gives no interval." if boots == 1 else ""
    return [*lines, f"{why_it_ended(goal, runs)}.{alone}"]
