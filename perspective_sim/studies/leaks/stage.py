"""The guest of a leak test: an attacker's container and a victim's, waiting for a case."""

import shlex
from dataclasses import replace

import isvgen
from isvgen.callgraph import CallGraph
from isvgen.view import Member
from perspective_sim.config.cases import FOLDER
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.guest.confirm import confirming_script
from perspective_sim.guest.job import Guest, script_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.views.of_scheme import domain_of

GADGETS_ENTRY = "gadgets_ioctl"
TRUSTED_GADGET = "gadget_trusted"
# The kinds of ISV that trust the gadgets' system call, and not the code that it can be steered to.
VIEWS_WITHOUT_GADGETS = ("dynamic", "pruned", "static")

# An actor never ends by itself, and the others would wait for a dead one until the time limit.
SCRIPT = """
act() {{
    container {views} "$1" root.tar leak "$1" || echo "the $1 has died, with status $?"
    kill $$
}}
tar -xf root.tar bin/leak
exec 7<>stage
bin/leak build
act attacker &
act victim &
bin/leak direct
"""


def _with_gadgets_entry(isv: isvgen.Isv, code: isvgen.KernelImage) -> isvgen.Isv:
    """A static view stops at the indirect call to the gadgets' device, and so would pass every case
    by trusting none of them. This one goes on from there, as if the device were a system call."""
    graph, reached = CallGraph(code), set(code.functions_named(GADGETS_ENTRY))
    callers = list(reached)
    while callers:
        callees = graph.callees(callers.pop()) - reached
        reached |= callees
        callers += callees
    members = (Member.of(code, function, f"called: from {GADGETS_ENTRY}") for function in reached)
    return isvgen.merge([isv, isvgen.Isv.of(code, isv.kind, "the planted gadgets", members)])


def guest_for(scheme: Scheme) -> Guest:
    workload = load_workload(str(FOLDER))
    built = kernel_of(scheme, "test", also_profiled=[workload])
    files = {"root.tar": image.root_archive(workload).read_bytes()}
    views = []
    if domain := domain_of(scheme, built, workload):
        code = isvgen.KernelImage(built.vmlinux)
        if domain.isv.kind == "static":
            domain = replace(domain, isv=_with_gadgets_entry(domain.isv, code))
        files["view.isv"], views = isvgen.pack(domain.isv), domain.arguments("view.isv")
        # A scheme that trusts all code is to show what the DSV does alone.
        if domain.isv.kind in VIEWS_WITHOUT_GADGETS:
            gadget = isvgen.named_view(code, [TRUSTED_GADGET])
            files["denied.isv"] = isvgen.pack(gadget)
            files["shrunk.isv"] = isvgen.pack(domain.isv.without(gadget))
    script = confirming_script(scheme) + SCRIPT.format(views=shlex.join(views))
    return script_guest(built, scheme.kernel_options, script, files)
