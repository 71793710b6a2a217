"""Making a workload's dynamic ISV, by running it in QEMU: under ftrace, or with a profile."""

import json
from pathlib import Path

import isvgen
from perspective_sim.build import qemu
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import WITH_VIEWS
from perspective_sim.config.workload import Size, Workload
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.job import Domain, Guest, workload_guest

# Other inputs than those that are measured, so that a view is not fitted to its test.
TRACE_SIZE = "trace"


def inputs_of(guest: Guest) -> list[Input]:
    """All that decides a run of the guest under plain QEMU."""
    machine: list[Input] = [qemu.get().program, Path(vm.__file__), vm.USUAL.command_line(guest)]
    return [guest.kernel.vmlinux, guest.initramfs, guest.payload, *machine]


def dynamic_isv(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size | None = None,
    time_limit_seconds: float | None = None,
) -> isvgen.Isv:
    """The traced container is a domain, so the view has Perspective's own bookkeeping in it."""
    size = size or workload.size(TRACE_SIZE)
    watch = Watch(time_limit_seconds or size.time_limit_minutes * 60)
    image = isvgen.KernelImage(kernel.vmlinux)
    domain = Domain(isvgen.empty_view(image))
    guest = workload_guest(kernel, options, workload, size, domain, traced=True)

    def trace(out: Path) -> None:
        console = vm.run_guest(guest, out, watch)
        addresses = (int(words[0], 16) for words in console.reports("address"))
        origin = f"ftrace of {workload.name} under {' '.join(options)}"
        isvgen.save(isvgen.from_trace(image, addresses, origin), out / "view.isv")

    generator = Path(isvgen.__file__).parent
    entry = cached(
        "isv",
        [*inputs_of(guest), workload.name, generator, Path(__file__)],
        trace,
        f"Tracing {workload.name} in QEMU",
    )
    return isvgen.load(entry / "view.isv")


def kernel_profile(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size,
    time_limit_seconds: float | None = None,
) -> dict[int, int]:
    """How often the container ran each kernel instruction, by address, once it was ready.

    Without views the container cannot be told from the rest, so all of the kernel's work counts.
    """
    watch = Watch(time_limit_seconds or size.time_limit_minutes * 60)
    empty = Domain(isvgen.empty_view(isvgen.KernelImage(kernel.vmlinux)))
    domain = empty if WITH_VIEWS in options else None
    guest = workload_guest(kernel, options, workload, size, domain)
    engine, machine = QemuEngine(), load_machine()

    def profile(out: Path) -> None:
        trial = Trial(guest, machine, None, out)
        counts = engine.run_task("coverage", [trial], watch, any_view=domain is None)
        (out / "profile.json").write_text(counts)

    inputs = [*inputs_of(guest), engine.fingerprint, machine.model_dump_json()]
    entry = cached("profile", inputs, profile, f"Profiling {workload.name} in QEMU")
    return dict(json.loads((entry / "profile.json").read_text()))


def exact_isv(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size | None = None,
    time_limit_seconds: float | None = None,
) -> isvgen.Isv:
    size = size or workload.size(TRACE_SIZE)
    profile = kernel_profile(kernel, options, workload, size, time_limit_seconds)
    origin = f"the qemu engine's run of {workload.name} under {' '.join(options)}"
    return isvgen.from_executed(isvgen.KernelImage(kernel.vmlinux), profile, origin)
