"""One scheme's kernel, as it is in the memory of a guest that is ready to run a workload."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

import isvgen
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import Size, Workload, kernel_fragments
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu import stopping
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.confirm import confirming_script
from perspective_sim.guest.scene import for_all, workload_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.studies.branches.report import Branches, Tally
from perspective_sim.studies.branches.sites import UNPROTECTED, Site, Text, sites_in
from perspective_sim.views import tracing

KERNEL_MAP = 0xFFFFFFFF80000000  # the address at which the kernel sees physical address 0
LIST = "unprotected.csv"


def _booted_text(trial: Trial, image: isvgen.KernelImage, watch: Watch) -> Text:
    with stopping.ready(trial, watch) as ready, ready.ram.open("rb") as ram:
        ram.seek(image.text_start - KERNEL_MAP)
        code = ram.read(image.text_size)
    return Text(image.text_start, code, image.thunks)


def _place(image: isvgen.KernelImage, address: int) -> str:
    function = image.function_at(address)
    return f"{function.name}+{address - function.address:#x}" if function else hex(address)


def _write_list(
    path: Path, image: isvgen.KernelImage, sites: Iterable[Site], runs: Mapping[int, int]
) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["address", "place", "kind", "runs"])
        for site in sites:
            place = _place(image, site.address)
            table.writerow([hex(site.address), place, site.kind, runs.get(site.address, 0)])


def _passes_report(image: isvgen.KernelImage) -> list[str]:
    if (
        not image.has_symbol("lto_passes")
        or image.symbol("lto_passes") not in image.sections[".data"]
    ):
        return []
    start = image.symbol("lto_passes")
    report = image.read(start, image.symbol_after(start) - start)
    return report.partition(b"\0")[0].decode().splitlines()


def measure(scheme: Scheme, workload: Workload, size: Size, out: Path, watch: Watch) -> Branches:
    built, options = kernel_of(scheme, *kernel_fragments(workload)), scheme.kernel_options
    image, confirming = isvgen.KernelImage(built.vmlinux), confirming_script(scheme)
    guest = workload_guest(built, options, workload, size, for_all(None), beforehand=confirming)
    try:
        text = _booted_text(Trial(guest, load_machine(), None, out), image, watch)
        limit = watch.time_limit_seconds
        runs = tracing.kernel_profile(built, options, workload, size, limit, workload.roles)
    except RunError as error:
        return Branches(error=str(error))

    sites = list(sites_in(text, (function.address for function in image.functions)))
    found = Branches(code_bytes=sum(f.size for f in image.functions), passes=_passes_report(image))
    for site in sites:
        tally = found.kinds.setdefault(site.kind, {}).setdefault(site.hardening, Tally())
        tally.sites += 1
        tally.runs += runs.get(site.address, 0)
    unprotected = [site for site in sites if site.hardening == UNPROTECTED]
    _write_list(out / LIST, image, unprotected, runs)
    for site in (site for site in unprotected if found.hardens(site.kind)):
        found.escaped.setdefault(site.kind, []).append(_place(image, site.address))
    return found
