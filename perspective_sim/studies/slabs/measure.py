"""A workload under plain QEMU, with /proc/slabinfo sampled beside it."""

from pathlib import Path
from statistics import fmean

import isvgen
from perspective_sim.build import kernel
from perspective_sim.config.kernel import KernelChoice, KernelSpec
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import Workload
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import Domain
from perspective_sim.guest.scene import for_all, workload_guest
from perspective_sim.studies.slabs.report import Slabs, Usage

WITH_STATISTICS = KernelSpec(fragments=("slab-stats",))
# Bytes in objects that are in use, and in all objects, as slabtop counts them.
SAMPLER = """\
while usleep 20000; do
    awk 'NR > 2 { used += $2 * $4; all += $3 * $4 } END { print used, all }' /proc/slabinfo
done >slabs.txt &
"""
REPORT = "kill $!\nsed 's/^/@perspective slabs /' slabs.txt\n"


def _usage(console: Console) -> Usage:
    samples = [(int(used), int(total)) for used, total in console.reports("slabs")]
    if not samples:
        raise console.failure("the workload ended before its slabs were sampled")
    return Usage(
        samples=len(samples),
        bytes_in_use=fmean(used for used, _ in samples),
        bytes_in_all=fmean(total for _, total in samples),
    )


def measure(
    workload: Workload, size_name: str, choice: KernelChoice, out: Path, watch: Watch
) -> Slabs:
    built, size = kernel.build(WITH_STATISTICS.under(choice)), workload.size(size_name)
    domain = Domain(isvgen.empty_view(isvgen.KernelImage(built.vmlinux)))

    def run(scheme: str, views: Domain | None) -> Console:
        options = load_scheme(scheme).kernel_options
        guest = workload_guest(
            built, options, workload, size, for_all(views), beforehand=SAMPLER, afterwards=REPORT
        )
        return vm.run_guest(guest, out / scheme, watch)

    try:
        stock, secure = run(UNSAFE, None), run("perspective", domain)
        counts = {name: int(value) for name, value in secure.reports("stat")}
        return Slabs(
            stock=_usage(stock),
            secure=_usage(secure),
            frees=counts["slab_frees"],
            pages_reassigned=counts["slab_pages_reassigned"],
        )
    except RunError as error:
        return Slabs(error=str(error))
