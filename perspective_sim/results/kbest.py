"""LEBench's K-best method, which sets aside samples that an interrupt or a cold cache disturbed."""

from collections.abc import Sequence

K = 5
TOLERANCE = 0.05


def k_best(samples: Sequence[int]) -> tuple[int, bool]:
    """The least of the first K samples, in ascending order, that each lie within 5% of the one
    before; and whether there were such. If not, this is the least sample."""
    ordered = sorted(samples)
    start = 0
    for index in range(1, len(ordered)):
        if ordered[index] > ordered[index - 1] * (1 + TOLERANCE):
            start = index
        if index - start + 1 == K:
            return ordered[start], True
    return ordered[0], False
