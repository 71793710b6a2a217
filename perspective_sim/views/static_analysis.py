"""Making static ISVs with the tools and the cache of this installation."""

import re
from collections.abc import Iterable
from pathlib import Path

import isvgen
from perspective_sim.build import radare2
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.container import Container, Role
from perspective_sim.config.workload import ImageWorkload, Workload
from perspective_sim.errors import InputError
from perspective_sim.guest import image
from perspective_sim.guest.images import runtime
from perspective_sim.paths import LINUX_PATCHES, cache_dir

LINK_ORDER = LINUX_PATCHES / "src/include/linux/perspective_link_order.h"
RECIPE = (Path(isvgen.__file__).parent, Path(__file__))


def graph_cache() -> Path:
    return cache_dir() / "kernel-graph"


def calls_of_view(kernel: isvgen.KernelImage, isv: isvgen.Isv) -> list[str]:
    return isvgen.syscalls_of(isv, kernel, isvgen.graph_of(kernel, graph_cache()))


def view_of_calls(
    kernel: isvgen.KernelImage,
    calls: Iterable[str],
    origin: str,
    *,
    direct: bool = False,
    indirect: bool = False,
    modules: Iterable[str] = (),
) -> isvgen.Isv:
    graph = isvgen.graph_of(kernel, graph_cache())
    hot = re.findall(r"HOT\((.+)\)", LINK_ORDER.read_text())
    return isvgen.from_syscalls(
        kernel,
        calls,
        origin,
        graph,
        direct=direct,
        indirect=indirect,
        modules=modules,
        hot_elsewhere=hot,
    )


def container_calls(container: Container) -> isvgen.ProgramCalls:
    """Those of all that its command may start."""
    with runtime.root_of(container) as root:
        programs = isvgen.programs_of_command(root, container.command)
        return isvgen.reachable_calls(root, programs, (), radare2.get())


def _name_of(workload: Workload, role: Role) -> str:
    return workload.name if role == "workload" else f"the client of {workload.name}"


def workload_calls(
    workload: Workload,
    programs: Iterable[str] = (),
    modules: Iterable[str] = (),
    role: Role = "workload",
) -> isvgen.ProgramCalls:
    """Those of the container's own programs, or some of them. Busybox, which only sets a run up,
    is left out. Every library that the workload lists for it counts as a module."""
    listed = workload.binaries_of(role)
    modules = [*modules, *filter(isvgen.is_library_name, listed)]
    programs = list(programs) or [path for path in listed if path not in modules]
    if not programs:
        raise InputError(f"{_name_of(workload, role)} lists no programs to make a static ISV from")
    with isvgen.open_root(image.root_archive(workload)) as root:
        return isvgen.reachable_calls(root, programs, modules, radare2.get())


def calls_of(workload: Workload, role: Role = "workload") -> list[str]:
    """The system calls that one of its containers can make."""
    container = workload.containers[role] if isinstance(workload, ImageWorkload) else None

    def analyse(out: Path) -> None:
        calls = container_calls(container) if container else workload_calls(workload, role=role)
        (out / "calls").write_text(" ".join(sorted(calls.names)))

    files: Input = repr(container) if container else image.root_archive(workload)
    inputs = [files, *workload.binaries_of(role), radare2.version(), *RECIPE]
    doing = f"Finding the system calls of {_name_of(workload, role)}"
    return (cached("isv", inputs, analyse, doing) / "calls").read_text().split()


def static_isv(kernel: Kernel, workload: Workload, role: Role = "workload") -> isvgen.Isv:
    calls, origin = calls_of(workload, role), f"the programs of {_name_of(workload, role)}"

    def make(out: Path) -> None:
        view = view_of_calls(isvgen.KernelImage(kernel.vmlinux), calls, origin)
        isvgen.save(view, out / "view.isv")

    entry = cached("isv", [kernel.vmlinux, origin, *calls, LINK_ORDER, *RECIPE], make, "")
    return isvgen.load(entry / "view.isv")
