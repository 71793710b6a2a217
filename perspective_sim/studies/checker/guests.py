"""Guests whose kernel checks itself: beside a workload, or in a soak of stress-ng."""

from dataclasses import dataclass
from pathlib import Path

import isvgen
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import Size, Workload, load_workload
from perspective_sim.guest import image
from perspective_sim.guest.job import Domain, Guest, script_guest
from perspective_sim.guest.scene import workload_guest
from perspective_sim.kernels import kernel_of, modules_of
from perspective_sim.views import tracing

SCHEME = "perspective"
REPORT = "sed 's/^/@perspective /' /proc/perspective_check\n"


@dataclass(frozen=True)
class Condition:
    kernel_fragments: tuple[str, ...]
    hardships: tuple[str, ...] = ()  # arguments of workloads/stress/soak.sh


CONDITIONS = {
    "calm": Condition(("check",)),
    "pressure": Condition(("check",), ("pressure",)),
    "debug": Condition(("check", "debug")),
    "failures": Condition(("check", "debug"), ("failures",)),
}


# What the soak loads into Debian's kernel: see workloads/stress/host/host.sh.
MODULES = ("dummy", "loop", "nft_chain_nat", "nft_ct", "nft_redir", "veth")


def conditions_for(scheme: Scheme) -> dict[str, Condition]:
    """KASAN would need gigabytes of shadow memory for ISV pages that span module space."""
    usable = (n for n, each in CONDITIONS.items() if "debug" not in each.kernel_fragments)
    return {name: CONDITIONS[name] for name in usable} if scheme.kernel.is_debians else CONDITIONS


def beside(workload: Workload, size: Size, scheme: Scheme | None = None) -> Guest:
    scheme = scheme or load_scheme(SCHEME)
    built = kernel_of(scheme, *CONDITIONS["calm"].kernel_fragments)
    options = scheme.kernel_options
    domains = {
        role: Domain(tracing.dynamic_isv(built, options, workload, role=role))
        for role in workload.roles
    }
    return workload_guest(built, options, workload, size, domains, afterwards=REPORT)


def _files_of_host(host: Workload, modules: list[Path]) -> dict[str, bytes]:
    return {
        "host.sh": (host.folder / "host.sh").read_bytes(),
        "host.tar": image.root_archive(host).read_bytes(),
        "modules": " ".join(module.name for module in modules).encode(),
        **{module.name: module.read_bytes() for module in modules},
    }


def soak(condition: Condition, seconds: int, scheme: Scheme | None = None) -> Guest:
    scheme = scheme or load_scheme(SCHEME)
    built = kernel_of(scheme, *condition.kernel_fragments)
    stress = load_workload("stress")
    names = MODULES if scheme.kernel.is_debians else ()
    modules = modules_of(scheme, names, *condition.kernel_fragments)
    code = isvgen.KernelImage(built.vmlinux, modules)
    # So that the ISV cache has both kinds of bit.
    half = isvgen.Isv.of(
        code, "test", "every other function", isvgen.full_view(code).functions[::2]
    )
    files = {
        "soak.sh": (stress.folder / "soak.sh").read_bytes(),
        "root.tar": image.root_archive(stress).read_bytes(),
        "view.isv": isvgen.pack(half),
    }
    if modules:
        files |= _files_of_host(load_workload(str(stress.folder / "host")), modules)
    script = (
        "echo -1000 >/proc/self/oom_score_adj\n"
        f"sh -e soak.sh {seconds} {' '.join(condition.hardships)}\n{REPORT}"
    )
    return script_guest(built, scheme.kernel_options, script, files)
