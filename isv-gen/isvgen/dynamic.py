"""A dynamic ISV: the code that a trace saw run, and the code around it that it cannot see."""

from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path

from isvgen import bpf
from isvgen.callgraph import CallGraph
from isvgen.errors import IsvError
from isvgen.function_counts import CUT_OFF
from isvgen.kernel import Function, KernelImage
from isvgen.names import inlined_into
from isvgen.source_lines import source_name
from isvgen.view import Isv, Member

# These run when ftrace's filter by pid has moved to the next task, and `current` has not.
IN_A_CONTEXT_SWITCH = ("__switch_to", "switch_mm_irqs_off", "enter_lazy_tlb", "perspective_switch")


def traceable_functions(kernel: KernelImage) -> set[Function]:
    sites = kernel.table("__start_mcount_loc", "__stop_mcount_loc", "<Q", "__mcount_loc")
    return {function for _, (site,) in sites if (function := kernel.function_at(site))}


def from_trace(
    kernel: KernelImage, addresses: Iterable[int], origin: str, bpf_programs: Collection[str] = ()
) -> Isv:
    """The view for a trace that saw code run at these addresses.

    ftrace never reports entry code, `notrace` functions, lib/ or .cold parts, nor a task's context
    switches. The view therefore also has all entry code, and whatever of that kind a member calls
    or jumps to directly.
    """
    reasons = {f: "traced" for f in map(kernel.function_at, addresses) if f}
    if not (reasons or bpf_programs):
        raise IsvError("the trace is empty: it saw no function of this kernel")
    for function in kernel.entry_functions:
        reasons.setdefault(function, "entry")

    graph, traceable = CallGraph(kernel), traceable_functions(kernel)
    traceable.difference_update(*map(kernel.functions_named, IN_A_CONTEXT_SWITCH))
    callers = deque(sorted(reasons))
    while callers:
        caller = callers.popleft()
        for callee in sorted(graph.callees(caller)):
            if callee not in traceable and callee not in reasons:
                reasons[callee] = f"untraceable: called by {caller.name}"
                callers.append(callee)
    members = (Member.of(kernel, *pair) for pair in reasons.items())
    return Isv.of(kernel, "dynamic", origin, members, bpf_programs)


def _functions_called(kernel: KernelImage, name: str, modules: set[str]) -> set[Function]:
    if name.endswith(CUT_OFF):
        among = (f for f in kernel.functions if not f.module or f.module in modules)
        return {f for f in among if f.name.startswith(name.removesuffix(CUT_OFF))}
    return kernel.functions_like(name, modules) or kernel.functions_like(name.lower(), modules)


def from_names(
    kernel: KernelImage, names: Iterable[str], origin: str, cache: Path | None = None
) -> tuple[Isv, list[str]]:
    """The same for a trace that may be of another build. Also the names that it has no code for.

    A function that this build inlined into just one other brings that one. Of several, the trace
    must say which ran. `cache` keeps the kernel's inline frames.
    """
    names = set(names)
    modules = kernel.modules_shown_by(names)
    matches = {n: _functions_called(kernel, n, modules) for n in names if not bpf.tag_of(n)}
    missing = [name for name, functions in matches.items() if not functions]
    inlined = inlined_into(kernel, missing, cache, modules)
    for name, hosts in inlined.items():
        if len({source_name(host.name) for host in hosts}) == 1:
            matches[name] = hosts
    seen = {function for functions in matches.values() for function in functions}
    matches |= {name: hosts & seen for name, hosts in inlined.items()}
    addresses = (function.address for functions in matches.values() for function in functions)
    unmatched = sorted(name for name, functions in matches.items() if not functions)
    return from_trace(kernel, addresses, origin, bpf.tags_among(names)), unmatched


def from_executed(kernel: KernelImage, addresses: Iterable[int], origin: str) -> Isv:
    """The view for a record of every instruction that ran, which needs nothing added."""
    functions = {function for function in map(kernel.function_at, addresses) if function}
    if not functions:
        raise IsvError("the trace is empty: it saw no function of this kernel")
    return Isv.of(kernel, "exact", origin, (Member.of(kernel, f, "executed") for f in functions))
