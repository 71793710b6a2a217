"""Virtual Ghost's schemes, beside tables 1 and 2 of Dong et al. (HASP 2018)."""

from collections.abc import Mapping, Sequence

from perspective_sim.studies.escapes.listing import KINDS
from perspective_sim.studies.escapes.report import EscapeReport

from . import markdown, stored
from .markdown import code, listed, number, paragraph, table

# Times the native kernel's, on LMBench and on Postmark.
PAPER = {
    "ghost-bounds": (2.0, 1.63),
    "ghost-empx": (2.3, 2.11),
    "ghost-mask": (2.4, 2.43),
    "ghost-spaces": (3.7, 1.58),
    "ghost-lfence": (4.5, 4.46),
}
WORKLOADS = {"lebench": "LMBench", "mailbox": "Postmark"}  # and the paper's nearest


def _ranking(figures: Mapping[str, float]) -> list[str]:
    return sorted(figures, key=figures.__getitem__)


def _ours(workload: str) -> dict[str, float]:
    return {name: stored.mean(f"ghost/main/{workload}", name) for name in PAPER}


def _theirs(workload: str) -> dict[str, float]:
    index = list(WORKLOADS).index(workload)
    return {name: 100 * (times[index] - 1) for name, times in PAPER.items()}


def costs() -> str:
    def cells(scheme: str, workload: str) -> list[str]:
        ours, theirs = stored.estimate(f"ghost/main/{workload}", scheme), _theirs(workload)
        return [
            f"{number(ours)} ({_ranking(_ours(workload)).index(scheme) + 1})",
            f"{theirs[scheme]:.0f} ({_ranking(theirs).index(scheme) + 1})",
        ]

    rows = ([code(name), *(c for w in WORKLOADS for c in cells(name, w))] for name in PAPER)
    headings = (text for w, near in WORKLOADS.items() for text in (code(w), f"the paper's {near}"))
    return table(["overhead in % (rank)", *headings], rows)


def on_broadwell() -> str:
    def both(scheme: str) -> str:
        return listed(f"{stored.mean(f'ghost/broadwell/{w}', scheme):.1f}%" for w in WORKLOADS)

    return paragraph(
        f"""With Broadwell's time for writing CR3, `ghost-spaces` costs {both("ghost-spaces")} on
        the two workloads, and `ghost-bounds` {both("ghost-bounds")}."""
    )


def escapes() -> str:
    found = EscapeReport.load(stored.RESULTS / "ghost/escapes").schemes
    rows = ([code(name), *(f"{counts[k]:,}" for k in KINDS)] for name, counts in found.items())
    return table(["unchecked accesses", *map(code, KINDS)], rows)


def claims() -> str:
    def row(claim: str, schemes: Sequence[str], workload: str, verdict: str) -> list[str]:
        each = (
            ", ".join(f"{figures[f'ghost-{name}']:.0f}" for name in schemes)
            for figures in (_theirs(workload), _ours(workload))
        )
        return [claim, *each, verdict]

    return markdown.claims(
        row("Masking is cheaper than bounds with `lfence`", ("mask", "lfence"), "lebench", "Yes"),
        row("Bounds alone are cheaper than both, but leak", ("bounds",), "lebench", "Yes"),
        row("A better bounds instruction beats masking", ("empx", "mask"), "lebench", "Yes"),
        row("Separate spaces beat masking on files", ("spaces", "mask"), "mailbox", "Yes"),
        row("They lose to it on system calls", ("spaces", "mask"), "lebench", "No (13)"),
    )
