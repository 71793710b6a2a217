"""A guest under plain QEMU: fast and deterministic, but with no timing model."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from perspective_sim.build import qemu
from perspective_sim.engines.supervisor import Watch, supervise
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import PAYLOAD_ADDRESS, SEED_ADDRESS, SEED_BYTES, Guest

# What gem5's CPUID reports. With other features the kernel would patch in other code.
CPU = (
    "qemu64,vendor=HygonGenuine,family=15,model=5,stepping=1,"
    "+ssse3,+clflushopt,+clwb,+mmxext,+rdtscp,-cx16,-svm,-hypervisor"
)
CLOCK_KHZ = 1_000_000  # an instruction a nanosecond
DETERMINISTIC = {
    "-accel": "tcg,thread=single",
    "-icount": "shift=0,sleep=off",
    "-rtc": "clock=vm,base=2024-01-01",
    "-seed": "1",
}


def option_value(path: Path) -> str:
    return str(path).replace(",", ",,")


def command_line(guest: Guest) -> str:
    return guest.command_line(core_khz=CLOCK_KHZ, apic_khz=CLOCK_KHZ)


def run_guest(
    guest: Guest,
    out: Path,
    watch: Watch,
    *,
    cpus: int = 2,
    memory_mb: int = 1024,
    ram_file: Path | None = None,
    extra: Sequence[str] = (),
    status: Callable[[], str] = lambda: "running",
    pass_fds: Sequence[int] = (),
) -> Console:
    """Run the guest's job to its successful end, with the logs in `out`. Else raise RunError.

    With a `ram_file`, the guest's memory is that file, for others to map.
    """
    program = qemu.get()
    out.mkdir(parents=True, exist_ok=True)
    console = Console(out / "console.txt")
    payload = f"loader,file={option_value(guest.payload)},addr={PAYLOAD_ADDRESS},force-raw=on"
    settings = DETERMINISTIC | {
        "-display": "none",
        "-machine": "pc,hpet=off",
        "-cpu": CPU,
        "-m": str(memory_mb),
        "-smp": f"{cpus},sockets={cpus}",  # the MP table lists one CPU of each socket
        "-kernel": str(guest.kernel.bzimage),
        "-initrd": str(guest.initramfs),
        "-append": command_line(guest),
        "-device": payload,
        "-serial": f"file:{console.path}",
    }
    command = [*program.command, "-nodefaults", "-no-user-config", "-no-reboot"]
    command += [*chain.from_iterable(settings.items()), *extra]
    command += ["-device", f"loader,addr={SEED_ADDRESS},data={guest.seed},data-len={SEED_BYTES}"]
    if ram_file:
        backend = f"memory-backend-file,id=ram,size={memory_mb}M,share=on"
        command += ["-object", f"{backend},mem-path={option_value(ram_file)}"]
        command += ["-machine", "memory-backend=ram"]
    log = out / "qemu.log"
    supervise(
        "QEMU", command, console, log, watch, env=program.env, status=status, pass_fds=pass_fds
    )
    console.require_success()
    return console
