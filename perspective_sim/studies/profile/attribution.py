"""Samples by the names of the kernel's functions, lines and data."""

from collections import Counter, defaultdict
from functools import cache

import isvgen
from isvgen import syscalls
from isvgen.source_lines import frames_at
from perspective_sim.studies.profile import switches
from perspective_sim.studies.profile.samples import Hold, LateSwitch, Samples

BOOKKEEPING = "mm/perspective/"
# What these call is the kernel's usual work, on another stack.
HANDING_BACK = ("perspective_tcp_receive", "tcp_v4_do_rcv_on_stack")
CAUSES = {
    "holds_isv_outside": "outside the ISV",
    "holds_isv_miss": "ISV miss",
    "holds_dsv_outside": "outside the DSV",
    "holds_dsv_miss": "DSV miss",
}
UNKNOWN = "unknown"

ByCause = dict[str, int]
Stacks = Counter[tuple[str, ...]]


def cause_of(hold: Hold) -> str:
    """Memory that no domain owns is told apart from another domain's."""
    if hold.cause == "holds_dsv_outside" and not hold.owned:
        return UNKNOWN
    return CAUSES.get(hold.cause, hold.cause.removeprefix("holds_").replace("_", " "))


class Attribution:
    def __init__(self, samples: Samples, image: isvgen.KernelImage) -> None:
        self._samples, self._image = samples, image
        addresses = {pc for _, pc in samples.calls} | {hold.pc for hold in samples.holds}
        addresses |= {pc for _, pc, _ in samples.cycles}
        self._frames = frames_at(image, filter(image.function_at, addresses))
        self._chain = cache(samples.chain)

    def _function(self, pc: int) -> str:
        function = self._image.function_at(pc)
        return function.name if function else "user code" if pc < 1 << 63 else "other code"

    def _line(self, pc: int) -> str:
        """The innermost line of a C file, since a header's accessors say little."""
        frames = self._frames.get(pc, [])
        frame = next((f for f in frames if not f.file.endswith(".h")), next(iter(frames), None))
        return f"{frame.file}:{frame.line}" if frame else self._function(pc)

    def _data(self, hold: Hold | LateSwitch) -> str:
        if hold.data_kind == "slab":
            return "slab objects"
        if hold.data_kind == "other":
            return hold.data_name
        name = self._image.variable_at(hold.data_address) or "(no symbol)"
        return f"{name} (per-CPU)" if hold.data_kind == "per-cpu" else name

    def _stack(self, node: int, pc: int) -> tuple[str, ...]:
        return tuple(map(self._function, (*self._chain(node), pc)))

    def held(self) -> dict[str, dict[str, ByCause]]:
        """Held cycles by each kind of name, that name, and the cause."""
        tables = {
            kind: defaultdict[str, ByCause](Counter)
            for kind in ("function", "line", "data", "slab cache")
        }
        for hold in self._samples.holds:
            names = {"function": self._function(hold.pc), "line": self._line(hold.pc)}
            names["data"] = self._data(hold)
            if hold.data_kind == "slab":
                names["slab cache"] = hold.data_name
            for kind, name in names.items():
                tables[kind][name][cause_of(hold)] += hold.cycles
        return {kind: _largest_first(table) for kind, table in tables.items()}

    def system_calls(self) -> list[switches.Calls]:
        return [
            switches.Calls(view=view, call=_call(number), made=made, without_switch=stayed)
            for view, number, made, stayed in self._samples.system_calls
        ]

    def _cause_of_switch(self, switch: LateSwitch) -> tuple[str, str, str]:
        """Its kind, the function and the data."""
        cause = switches.CAUSES[switch.cause]
        if cause == "interrupt":
            data = "(none)"
        elif cause == "on purpose":
            data = f"{self._function(switch.data_address)}()"
        else:
            data = f"slab {switch.data_name}" if switch.data_kind == "slab" else self._data(switch)
        return cause, self._function(switch.pc), data

    def late_switches(self) -> list[switches.Switch]:
        counts = Counter[tuple[int, str, str, str, str]]()
        for each in self._samples.switches:
            counts[each.view, _call(each.number), *self._cause_of_switch(each)] += each.times
        return [
            switches.Switch(view=view, call=call, cause=cause, function=by, data=data, times=times)
            for (view, call, cause, by, data), times in counts.most_common()
        ]

    def held_stacks(self) -> Stacks:
        stacks = Stacks()
        for hold in self._samples.holds:
            stacks[*self._stack(hold.node, hold.pc), f"[{cause_of(hold)}]"] += hold.cycles
        return stacks

    def bookkeeping_stacks(self) -> Stacks:
        """The cycles of Perspective's own kernel code, and of all that it calls."""

        def ours(pc: int) -> bool:
            return any(frame.file.startswith(BOOKKEEPING) for frame in self._frames.get(pc, []))

        def called_by_ours(node: int) -> bool:
            calls = (pc for pc in self._chain(node) if self._function(pc) not in HANDING_BACK)
            return any(map(ours, calls))

        stacks = Stacks()
        for node, pc, cycles in self._samples.cycles:
            if ours(pc) or called_by_ours(node):
                stacks[self._stack(node, pc)] += cycles
        return stacks


def _call(number: int) -> str:
    return syscalls.NAMES.get(number, f"call {number}")


def _largest_first(table: dict[str, ByCause]) -> dict[str, ByCause]:
    names = sorted(table, key=lambda name: (-sum(table[name].values()), name))
    return {name: dict(table[name]) for name in names}
