"""The link order of the kernel: include/linux/perspective_link_order.h."""

from collections.abc import Sequence

import isvgen
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import Workload
from perspective_sim.kernels import kernel_of
from perspective_sim.views import tracing
from perspective_sim.views.of_scheme import domains_of

HEADER = """\
/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hot functions of {names}, in the order in which they are linked.
 * `perspective link-order` writes this file. A name that no function has does no harm.
 */
#define PERSPECTIVE_LINK_ORDER \\
"""


def header_for(scheme: Scheme, workloads: Sequence[Workload]) -> str:
    """By the scheme's views, and by what runs at the size that they are traced at."""
    built = kernel_of(scheme)
    views = [d.isv for w in workloads for d in domains_of(scheme, built, w).values() if d]
    options = scheme.kernel_options
    profiles = [
        tracing.kernel_profile(built, options, w, w.size(tracing.TRACE_SIZE), None, w.roles)
        for w in workloads
    ]
    names = isvgen.link_order(isvgen.KernelImage(built.vmlinux), views, profiles)
    lines = " \\\n".join(f"\tHOT({name})" for name in names)
    return HEADER.format(names=", ".join(w.name for w in workloads)) + lines + "\n"
