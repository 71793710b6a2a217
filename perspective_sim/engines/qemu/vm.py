"""A guest under plain QEMU: fast and deterministic, but with no timing model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from perspective_sim.build import plugin, qemu
from perspective_sim.config.machine import Machine
from perspective_sim.engines.supervisor import Simulator, Watch, started
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import PAYLOAD_ADDRESS, SEED_ADDRESS, SEED_BYTES, Guest, Window

# What gem5's CPUID reports. With other features the kernel would patch in other code.
CPU = (
    "qemu64,vendor=HygonGenuine,family=15,model=5,stepping=1,"
    "+ssse3,+clflushopt,+clwb,+mmxext,+rdtscp,-cx16,-svm,-hypervisor"
)
DETERMINISTIC = {
    "-accel": "tcg,thread=single",
    "-icount": "shift=0,sleep=off",
    "-rtc": "clock=vm,base=2024-01-01",
    "-seed": "1",
}


def option_value(path: Path) -> str:
    return str(path).replace(",", ",,")


def _room_for(windows: Sequence[Window]) -> str:
    end = max((window.address + window.size for window in windows), default=0)
    return f"M,slots={len(windows)},maxmem={end}B" if windows else ""


def _disk_options(windows: Sequence[Window]) -> Iterator[str]:
    """Only as an NVDIMM does QEMU map a file to be read, and leave it out of snapshots."""
    yield from ("-machine", "nvdimm=on") if windows else ()
    for number, window in enumerate(windows):
        backend = f"memory-backend-file,id=disk{number},size={window.size},share=on,readonly=on"
        yield from ("-object", f"{backend},mem-path={option_value(window.file)}")
        yield from ("-device", f"nvdimm,memdev=disk{number},addr={window.address},unarmed=on")


@dataclass(frozen=True)
class Pc:
    """As much of a machine as its guest can tell."""

    cpus: int = 2
    memory_mb: int = 1024
    # QEMU's timers count instructions, and the guest is told that each is a cycle of this clock.
    clock_mhz: int = 1000

    @classmethod
    def of(cls, machine: Machine) -> "Pc":
        return cls(machine.core.count, machine.memory.size_mb, machine.core.clock_mhz)

    def command_line(self, guest: Guest) -> str:
        return guest.command_line(1000 * self.clock_mhz)

    def options(self, guest: Guest, console: Console, ram_file: Path | None) -> list[str]:
        """With a `ram_file`, the guest's memory is that file, for others to map."""
        settings = DETERMINISTIC | {
            "-display": "none",
            "-machine": "pc,hpet=off",
            "-cpu": CPU,
            "-m": f"{self.memory_mb}{_room_for(guest.windows)}",
            "-smp": f"{self.cpus},sockets={self.cpus}",  # the MP table lists one CPU a socket
            "-kernel": str(guest.kernel.bzimage),
            "-initrd": str(guest.initramfs),
            "-append": self.command_line(guest),
            "-chardev": f"file,id=console,append=on,path={option_value(console.path)}",
            "-serial": "chardev:console",
        }
        options = ["-nodefaults", "-no-user-config", "-no-reboot"]
        options += chain.from_iterable(settings.items())
        options += _disk_options(guest.windows)
        if ram_file:
            backend = f"memory-backend-file,id=ram,size={self.memory_mb}M,share=on"
            options += ["-object", f"{backend},mem-path={option_value(ram_file)}"]
            options += ["-machine", "memory-backend=ram"]
        return options


USUAL = Pc()


@contextmanager
def start(
    options: Sequence[str],
    console: Console,
    watch: Watch,
    status: Callable[[], str] = lambda: "running",
    pass_fds: Sequence[int] = (),
) -> Iterator[Simulator]:
    """QEMU, with its log beside the console."""
    program, log = qemu.get(), console.path.with_name("qemu.log")
    with plugin.build_lockstep().open("rb") as lockstep:
        library = f"/proc/self/fd/{lockstep.fileno()}"  # LD_PRELOAD cannot quote a path
        command = ["env", f"LD_PRELOAD={library}", *program.command, "-plugin", library, *options]
        passed = [lockstep.fileno(), *pass_fds]
        with started(
            "QEMU", command, console, log, watch, env=program.env, status=status, pass_fds=passed
        ) as simulator:
            yield simulator


def run_guest(
    guest: Guest, out: Path, watch: Watch, pc: Pc = USUAL, ram_file: Path | None = None
) -> Console:
    """Boot, and run the job to its successful end, with the logs in `out`. Else raise RunError."""
    console = Console.begun(out)
    payload = f"loader,file={option_value(guest.payload)},addr={PAYLOAD_ADDRESS},force-raw=on"
    seed = f"loader,addr={SEED_ADDRESS},data={guest.seed},data-len={SEED_BYTES}"
    options = [*pc.options(guest, console, ram_file), "-device", payload, "-device", seed]
    with start(options, console, watch) as simulator:
        simulator.finish()
    console.require_success()
    return console
