"""A static ISV: the kernel code that some system calls, and faults and interrupts, can reach."""

from collections import Counter, deque
from collections.abc import Iterable

from isvgen import syscalls
from isvgen.errors import IsvError
from isvgen.kernel import KernelImage
from isvgen.kernel_graph import KernelGraph, graph_of
from isvgen.view import Isv, Member

# Every task passes through these, beside the entry code.
SCHEDULER = ("schedule", "schedule_tail", "preempt_schedule_irq")


def syscalls_of(isv: Isv, kernel: KernelImage, graph: KernelGraph | None = None) -> list[str]:
    """Those whose handlers are in the view, but for the ones that this kernel leaves out."""
    isv.require_build(kernel)
    inside = {kernel.text_start + member.offset for member in isv.functions}
    handlers = (kernel.functions[index] for index in (graph or graph_of(kernel)).handlers)
    return sorted(
        syscalls.NAMES[number]
        for number, handler in enumerate(handlers)
        if handler.address in inside and number in syscalls.NAMES
        if not handler.name.endswith("ni_syscall")
    )


def from_syscalls(
    kernel: KernelImage,
    names: Iterable[str],
    origin: str,
    graph: KernelGraph | None = None,
    *,
    indirect: bool = False,
) -> Isv:
    """With `indirect`, also every function whose address is taken, and all that those call."""
    graph, functions = graph or graph_of(kernel), kernel.functions
    index = {function: number for number, function in enumerate(functions)}
    uses_of_name = Counter(function.name for function in functions)
    reasons = {index[function]: "entry" for function in kernel.entry_functions}

    def spread(roots: dict[int, str]) -> None:
        """Breadth first, so that each reason is a step of a shortest path."""
        for number, reason in roots.items():
            reasons.setdefault(number, reason)
        callers = deque(roots)
        while callers:
            caller = functions[number := callers.popleft()]
            offset = caller.address - kernel.text_start
            which = f" at {offset}" if uses_of_name[caller.name] > 1 else ""
            for callee in graph.callees[number]:
                if callee not in reasons:
                    reasons[callee] = f"called: by {caller.name}{which}"
                    callers.append(callee)

    handlers: dict[int, str] = {}
    for name in sorted(names):
        if name not in syscalls.NUMBERS:
            raise IsvError(f"x86-64 has no system call {name!r}")
        if syscalls.NUMBERS[name] < len(graph.handlers):  # else it is newer than this kernel
            handlers.setdefault(graph.handlers[syscalls.NUMBERS[name]], f"syscall: {name}")
    entries = dict(reasons)
    spread(handlers)
    spread({index[f]: "scheduler" for n in SCHEDULER for f in kernel.functions_like(n)} | entries)
    if indirect:
        spread(dict.fromkeys(graph.address_taken, "indirect: its address is taken"))
    members = (Member.of(kernel, functions[number], reason) for number, reason in reasons.items())
    return Isv.of(kernel, "static", origin, members)
