"""A dynamic ISV: the code that ftrace saw run, and the code around it that ftrace cannot see."""

from collections import deque
from collections.abc import Iterable

from isvgen.callgraph import CallGraph
from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage
from isvgen.view import Isv, Member


def traceable_functions(kernel: KernelImage) -> set[Function]:
    sites = kernel.table("__start_mcount_loc", "__stop_mcount_loc", "<Q")
    return {function for _, (site,) in sites if (function := kernel.function_at(site))}


def from_trace(kernel: KernelImage, addresses: Iterable[int], origin: str) -> Isv:
    """The view for a trace that saw code run at these addresses.

    ftrace never reports entry code, `notrace` functions, lib/ or .cold parts. The view therefore
    also has all entry code, and whatever of that kind a member calls or jumps to directly.
    """
    reasons = {f: "traced" for f in map(kernel.function_at, addresses) if f}
    if not reasons:
        raise IsvError("the trace is empty: it saw no function of this kernel")
    entry_code = range(kernel.symbol("__entry_text_start"), kernel.symbol("__entry_text_end"))
    for function in kernel.functions:
        if function.address in entry_code:
            reasons.setdefault(function, "entry")

    graph, traceable = CallGraph(kernel), traceable_functions(kernel)
    callers = deque(sorted(reasons))
    while callers:
        caller = callers.popleft()
        for callee in sorted(graph.callees(caller)):
            if callee not in traceable and callee not in reasons:
                reasons[callee] = f"untraceable: called by {caller.name}"
                callers.append(callee)
    return Isv.of(kernel, "dynamic", origin, (Member.of(kernel, *r) for r in reasons.items()))
