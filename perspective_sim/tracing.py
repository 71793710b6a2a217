"""Making a workload's dynamic ISV, by running it under ftrace in QEMU."""

from pathlib import Path

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.workload import Size, Workload
from perspective_sim.engines import qemu_vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.job import Domain, workload_guest

# Other inputs than those that are measured, so that a view is not fitted to its test.
TRACE_SIZE = "trace"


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
        console = qemu_vm.run_guest(guest, out, watch)
        addresses = (int(words[0], 16) for words in console.reports("address"))
        origin = f"ftrace of {workload.name} under {' '.join(options)}"
        isvgen.save(isvgen.from_trace(image, addresses, origin), out / "view.isv")

    generator = Path(isvgen.__file__).parent
    inputs: list[Input] = [
        kernel.vmlinux,
        guest.initramfs,
        qemu_vm.command_line(guest),
        guest.payload,
    ]
    entry = cached(
        "isv",
        [*inputs, workload.name, qemu_vm.CPU, generator],
        trace,
        f"Tracing {workload.name} in QEMU",
    )
    return isvgen.load(entry / "view.isv")
