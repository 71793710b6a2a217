"""Where a kernel with restricted address spaces, such as Ward's, leaves them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from pydantic import BaseModel

from perspective_sim.results.tables import render_table

CAUSES = ("fault", "on purpose", "interrupt")  # in the order of <linux/ward.h>


class Calls(BaseModel):
    """One system call of one container. Those that give no other cause switched on entry."""

    view: int  # containers are numbered from 1 as they start, a server before its client
    call: str
    made: int
    without_switch: int


class Switch(BaseModel):
    view: int
    call: str
    cause: str
    function: str
    data: str  # what it touched, or the function that switches on purpose
    times: int


def share_without_switch(calls: Iterable[Calls]) -> float:
    """In %."""
    made, stayed = zip(*((each.made, each.without_switch) for each in calls), strict=True)
    return float(100 * sum(stayed) / sum(made))


def shares_by_view(calls: list[Calls]) -> dict[int, float]:
    views = sorted({each.view for each in calls})
    return {view: share_without_switch(c for c in calls if c.view == view) for view in views}


def totals(switches: Iterable[Switch], name: Callable[[Switch], str]) -> Counter[tuple[str, str]]:
    """By that name and the cause."""
    counts = Counter[tuple[str, str]]()
    for switch in switches:
        counts[name(switch), switch.cause] += switch.times
    return counts


NAMES: dict[str, Callable[[Switch], str]] = {
    "function": lambda switch: switch.function,
    "data": lambda switch: switch.data,
}


def _row_of(calls: Calls, switches: list[Switch]) -> list[str]:
    own = (each for each in switches if (each.view, each.call) == (calls.view, calls.call))
    by_cause = totals(own, lambda _: "")
    on_entry = calls.made - calls.without_switch - by_cause.total()
    counts = (calls.made, calls.without_switch, on_entry, *(by_cause["", c] for c in CAUSES))
    return [f"{calls.view}: {calls.call}", *(f"{n:,}" if n else "" for n in counts)]


def tables(calls: list[Calls], switches: list[Switch], rows_shown: int) -> Iterator[str]:
    if not calls:
        return
    shares = (f"{share:.1f}% in container {view}" for view, share in shares_by_view(calls).items())
    yield f"System calls that never left the restricted space: {', '.join(shares)}."
    headings = ["container and call", "made", "no switch", "on entry", *CAUSES]
    commonest = sorted(calls, key=lambda each: -each.made)[:rows_shown]
    yield render_table("Switches by call", headings, (_row_of(c, switches) for c in commonest))
    for kind, name in NAMES.items() if switches else ():
        shown = totals(switches, name).most_common(rows_shown)
        rows = ([*key, f"{times:,}"] for key, times in shown)
        yield render_table(f"Switches after entry, by {kind}", [kind, "cause", "switches"], rows)
