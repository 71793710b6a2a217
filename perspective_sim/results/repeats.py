"""One figure from the runs of several seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None = None  # half the confidence interval, if there were several runs

    def __format__(self, style: str) -> str:
        margin = "" if self.margin is None else f" ± {self.margin:{style.lstrip('+')}}"
        return format(self.mean, style) + margin


def estimate(values: Sequence[float]) -> Estimate:
    """The mean, with Student's interval."""
    if len(values) == 1:
        return Estimate(values[0])
    from scipy.special import stdtrit  # slow to import, and seldom needed

    quantile = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2))
    return Estimate(fmean(values), quantile * stdev(values) / math.sqrt(len(values)))
