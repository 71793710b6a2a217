"""Making a workload's dynamic ISV, by running it in QEMU: under ftrace, or with a profile."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import isvgen
from perspective_sim.build import qemu
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.container import Role
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import WITH_VIEWS
from perspective_sim.config.workload import Size, Workload
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest import lacking
from perspective_sim.guest.console import FILE_NAME, Console
from perspective_sim.guest.job import Domain, Guest
from perspective_sim.guest.scene import for_all, workload_guest

# Other inputs than those that are measured, so that a view is not fitted to its test.
TRACE_SIZE = "trace"


def inputs_of(guest: Guest) -> list[Input]:
    """All that decides a run of the guest under plain QEMU."""
    machine: list[Input] = [qemu.get().program, Path(vm.__file__), vm.USUAL.command_line(guest)]
    return [guest.kernel.vmlinux, guest.initramfs, guest.payload, *machine]


def _traced_guest(
    kernel: Kernel, options: tuple[str, ...], workload: Workload, size: Size, role: Role
) -> Guest:
    """Its containers are domains, so that a view has Perspective's own bookkeeping in it."""
    empty = Domain(isvgen.empty_view(isvgen.KernelImage(kernel.vmlinux)))
    domain = empty if WITH_VIEWS in options else None
    return workload_guest(kernel, options, workload, size, for_all(domain), traced=role)


def _addresses(console: Console) -> list[int]:
    return [int(words[0], 16) for words in console.reports("address")]


def _lacked(kernel: Kernel, out: Path) -> str:
    return lacking.in_words(kernel, _addresses(Console(out / FILE_NAME)))


def lacking_calls(
    kernel: Kernel, options: tuple[str, ...], workload: Workload, time_limit: float, role: Role
) -> str:
    """A line on the system calls that the container made and the kernel lacks, or nothing."""
    guest = _traced_guest(kernel, options, workload, workload.size(TRACE_SIZE), role)
    with tempfile.TemporaryDirectory() as scratch:
        with suppress(RunError):
            vm.run_guest(guest, Path(scratch), Watch(time_limit))
        return _lacked(kernel, Path(scratch))


def dynamic_isv(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size | None = None,
    time_limit_seconds: float | None = None,
    role: Role = "workload",
) -> isvgen.Isv:
    size = size or workload.size(TRACE_SIZE)
    watch = Watch(time_limit_seconds or size.time_limit_minutes * 60)
    guest = _traced_guest(kernel, options, workload, size, role)

    def trace(out: Path) -> None:
        try:
            addresses = _addresses(vm.run_guest(guest, out, watch))
        except RunError as error:
            raise RunError(f"{error}{_lacked(kernel, out)}") from error
        origin = f"ftrace of {workload.name} under {' '.join(options)}"
        view = isvgen.from_trace(isvgen.KernelImage(kernel.vmlinux), addresses, origin)
        isvgen.save(view, out / "view.isv")

    generator = Path(isvgen.__file__).parent
    entry = cached(
        "isv",
        [*inputs_of(guest), workload.name, generator, Path(__file__)],
        trace,
        f"Tracing {workload.name if role == 'workload' else 'the client'} in QEMU",
    )
    return isvgen.load(entry / "view.isv")


def _counted(
    task: str,
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size,
    time_limit_seconds: float | None,
    roles: Sequence[Role],
) -> str:
    """What a task of the qemu engine counts in those containers, once they are ready.

    Without views they cannot be told from the rest, so all of the kernel's work counts.
    """
    watch = Watch(time_limit_seconds or size.time_limit_minutes * 60)
    empty = Domain(isvgen.empty_view(isvgen.KernelImage(kernel.vmlinux)))
    domain = empty if WITH_VIEWS in options else None
    domains = {role: domain if role in roles else None for role in workload.roles}
    guest = workload_guest(kernel, options, workload, size, domains)
    engine, machine = QemuEngine(), load_machine()

    def profile(out: Path) -> None:
        trial = Trial(guest, machine, None, out)
        counts = engine.run_task(task, [trial], watch, any_view=domain is None)
        (out / "profile.json").write_text(counts)

    inputs = [task, *inputs_of(guest), engine.fingerprint, machine.model_dump_json()]
    entry = cached("profile", inputs, profile, f"Profiling {workload.name} in QEMU")
    return (entry / "profile.json").read_text()


def kernel_profile(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size,
    time_limit_seconds: float | None = None,
    roles: Sequence[Role] = ("workload",),
) -> dict[int, int]:
    """How often those containers ran each kernel instruction, by address."""
    counts = _counted("coverage", kernel, options, workload, size, time_limit_seconds, roles)
    return dict(json.loads(counts))


def kernel_calls(
    kernel: Kernel, options: tuple[str, ...], workload: Workload, size: Size
) -> dict[tuple[int, int], int]:
    """How often the workload's containers made each call, by its address and its target."""
    counts = _counted("calls", kernel, options, workload, size, None, workload.roles)
    return {(address, target): count for (address, target), count in json.loads(counts)}


def exact_isv(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size | None = None,
    time_limit_seconds: float | None = None,
    role: Role = "workload",
) -> isvgen.Isv:
    size = size or workload.size(TRACE_SIZE)
    profile = kernel_profile(kernel, options, workload, size, time_limit_seconds, [role])
    origin = f"the qemu engine's run of {workload.name} under {' '.join(options)}"
    return isvgen.from_executed(isvgen.KernelImage(kernel.vmlinux), profile, origin)
