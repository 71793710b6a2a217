"""A static ISV: the kernel code that some system calls, and faults and interrupts, reach."""

import math
from collections import Counter, deque
from collections.abc import Iterable

from isvgen import syscalls
from isvgen.errors import IsvError
from isvgen.kernel import KernelImage
from isvgen.kernel_graph import KernelGraph, graph_of
from isvgen.view import Isv, Member

# Every task passes through these, beside the entry code.
SCHEDULER = ("schedule", "schedule_tail", "preempt_schedule_irq")
HOT_SECTION = ".hot.text"  # the functions of the kernel's link order
# A likely path calls this many functions that are not hot. With more, it reaches every slow path.
RARE_CALLS = 1


def syscalls_of(isv: Isv, kernel: KernelImage, graph: KernelGraph | None = None) -> list[str]:
    """Those whose handlers are in the view, but for the ones that this kernel leaves out."""
    isv.require_build(kernel)
    inside = {member.place for member in isv.functions}
    handlers = (kernel.functions[index] for index in (graph or graph_of(kernel)).handlers)
    return sorted(
        syscalls.NAMES[number]
        for number, handler in enumerate(handlers)
        if kernel.place_of(handler) in inside and number in syscalls.NAMES
        if not handler.name.endswith("ni_syscall")
    )


def _hot_functions(kernel: KernelImage) -> set[int]:
    section = kernel.sections.get(HOT_SECTION, range(0))
    return {number for number, f in enumerate(kernel.functions) if f.address in section}


def _functions_of(modules: Iterable[str], kernel: KernelImage) -> set[int]:
    names = {name.replace("-", "_") for name in modules}
    if unknown := sorted(names - kernel.modules.keys()):
        raise IsvError(f"no module {unknown[0]!r} was given with {kernel.path}")
    return {number for number, f in enumerate(kernel.functions) if f.module in names}


def _handlers_of(names: Iterable[str], graph: KernelGraph) -> dict[int, str]:
    handlers: dict[int, str] = {}
    for name in sorted(names):
        if name not in syscalls.NUMBERS:
            raise IsvError(f"x86-64 has no system call {name!r}")
        if syscalls.NUMBERS[name] < len(graph.handlers):  # else it is newer than this kernel
            handlers.setdefault(graph.handlers[syscalls.NUMBERS[name]], f"syscall: {name}")
    return handlers


def from_syscalls(
    kernel: KernelImage,
    names: Iterable[str],
    origin: str,
    graph: KernelGraph | None = None,
    *,
    direct: bool = False,
    indirect: bool = False,
    modules: Iterable[str] = (),
    hot_elsewhere: Iterable[str] = (),
) -> Isv:
    """The likely paths of those calls, by the kernel's link order: a pointer leads only to hot
    code, and a path soon ends where it leaves that.

    With `direct`, all that direct calls reach. With `indirect`, also every function whose address
    is taken, and all that those call. A kernel that has no link order gets all that direct calls
    reach, and there a pointer leads to the built-in functions that `hot_elsewhere` names.
    Only pointers lead into a module, so all that could is taken for each of `modules`.
    """
    graph, functions = graph or graph_of(kernel), kernel.functions
    index = {function: number for number, function in enumerate(functions)}
    uses_of_name = Counter(function.name for function in functions)
    hot = set() if direct or indirect else _hot_functions(kernel)
    of_modules = _functions_of(modules, kernel)
    likely = set[str]() if hot or direct else set(hot_elsewhere)
    hot |= {number for number in of_modules if hot and ".cold" not in functions[number].name}
    reasons = {index[function]: "entry" for function in kernel.entry_functions}
    calls_left: dict[int, float] = {}

    def cost_of(callee: int) -> float:
        if not hot or callee in hot:
            return 0
        return math.inf if ".cold" in functions[callee].name else 1

    def spread(roots: dict[int, str], rare_calls: int = RARE_CALLS) -> None:
        """Breadth first, so that each reason is a step of a shortest path."""
        for number, reason in roots.items():
            reasons.setdefault(number, reason)
            calls_left[number] = max(rare_calls, calls_left.get(number, 0))
        callers = deque(roots)
        while callers:
            caller = functions[number := callers.popleft()]
            _, offset = kernel.place_of(caller)
            which = f" at {offset}" if uses_of_name[caller.name] > 1 else ""
            for callee in graph.callees[number]:
                if (left := calls_left[number] - cost_of(callee)) > calls_left.get(callee, -1):
                    reasons.setdefault(callee, f"called: by {caller.name}{which}")
                    calls_left[callee] = left
                    callers.append(callee)

    entries = dict(reasons)
    spread(_handlers_of(names, graph))
    spread({index[f]: "scheduler" for n in SCHEDULER for f in kernel.functions_like(n)} | entries)
    namesakes = {index[f] for f in functions if f.name in likely and not f.module}
    pointed_to = hot | of_modules | namesakes
    taken = [number for number in graph.address_taken if indirect or number in pointed_to]
    spread(dict.fromkeys(taken, "indirect: its address is taken"), rare_calls=0)
    members = (Member.of(kernel, functions[number], reason) for number, reason in reasons.items())
    return Isv.of(kernel, "static", origin, members)
