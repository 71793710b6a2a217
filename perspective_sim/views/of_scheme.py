"""The views that a scheme gives a workload's container."""

import isvgen
from perspective_sim.build import kernel
from perspective_sim.config.container import Role
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import Workload
from perspective_sim.guest.job import Domain
from perspective_sim.guest.scene import Domains
from perspective_sim.views import static_analysis, tracing
from perspective_sim.views.auditor import runner as audit_runner
from perspective_sim.views.auditor.session import Target


def domain_of(
    scheme: Scheme,
    built: kernel.Kernel,
    workload: Workload,
    given: isvgen.Isv | None = None,
    time_limit_seconds: float | None = None,
    role: Role = "workload",
) -> Domain | None:
    """The scheme's views. A given ISV takes the place of the one that would be traced."""
    if scheme.view is None:
        return None
    kind, boot = scheme.view.isv, scheme.kernel_options
    if kind == "static":
        isv = static_analysis.static_isv(built, workload, role)
    elif kind == "exact":
        isv = tracing.exact_isv(built, boot, workload, None, time_limit_seconds, role)
    elif kind in ("empty", "full"):
        make = isvgen.full_view if kind == "full" else isvgen.empty_view
        isv = make(isvgen.KernelImage(built.vmlinux))
    elif given:
        isv = given
        isv.require_build(isvgen.KernelImage(built.vmlinux))
    else:
        isv = tracing.dynamic_isv(built, boot, workload, None, time_limit_seconds, role)
    if kind == "pruned":
        isv = audit_runner.without_gadgets(isv, Target(built, boot, load_machine()))
    if scheme.view.padded:
        isv = isvgen.with_padding(isv, isvgen.KernelImage(built.vmlinux))
    return Domain(isv, scheme.view.dsv)


def domains_of(
    scheme: Scheme,
    built: kernel.Kernel,
    workload: Workload,
    given: isvgen.Isv | None = None,
    time_limit_seconds: float | None = None,
) -> Domains:
    """Those of the workload and of its client. A given ISV is not the client's."""
    isvs = {"workload": given, "client": None}
    return {
        role: domain_of(scheme, built, workload, isvs[role], time_limit_seconds, role)
        for role in workload.roles
    }
