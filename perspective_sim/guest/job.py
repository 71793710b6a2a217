"""A job is a shell script and its files. The host puts it in memory that the kernel leaves alone,
so one booted guest can take any job."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import cached
from perspective_sim.config.workload import Size, Workload
from perspective_sim.errors import InputError
from perspective_sim.guest import image
from perspective_sim.guest.console import WORKLOAD_ENDED

PAYLOAD_ADDRESS = 256 << 20
PAYLOAD_LIMIT = 128 << 20
SEED_BYTES = 8
SEED_ADDRESS = PAYLOAD_ADDRESS + PAYLOAD_LIMIT - SEED_BYTES
KERNEL_HZ = 100  # as in linux-patches/config/base.config

TRACED_RUNNER = ("ftrace-run", "container", "--switch-on", "/sys/kernel/tracing/tracing_on")

COMMON_OPTIONS = (
    "console=ttyS0",
    "quiet",
    # Any trouble ends the run at once.
    "panic=-1",
    "oops=panic",
    "panic_on_warn=1",
    # Schemes that boot apart should still lay out their processes alike.
    "norandmaps",
    "idle=halt",
    "tsc=reliable",
    "no_timer_check",
    "cpu_init_udelay=0",
    # A third of the boot, and it only tidies a list in tracefs that we never read.
    "initcall_blacklist=ftrace_check_for_weak_functions",
    f"memmap={PAYLOAD_LIMIT:#x}${PAYLOAD_ADDRESS:#x}",
    f"PAYLOAD_ADDRESS={PAYLOAD_ADDRESS:#x}",
    f"PAYLOAD_LIMIT={PAYLOAD_LIMIT:#x}",
)


@dataclass(frozen=True)
class Guest:
    """All that an engine needs to boot a guest and give it a job."""

    kernel: Kernel
    initramfs: Path
    options: tuple[str, ...]
    payload: Path
    seed: int = 0  # for workloads/guest/shuffle.h. The engine puts it at SEED_ADDRESS.

    @property
    def hz(self) -> int:
        return self.kernel.hz or KERNEL_HZ

    def command_line(self, khz: int) -> str:
        """The kernel is told its clocks, since measuring them takes most of a boot."""
        loops = khz * 1000 // self.hz
        clock = (f"tsc_early_khz={khz}", f"lpj={loops}", f"lapic_timer_khz={khz}")
        return " ".join((*COMMON_OPTIONS, *clock, *self.options))


@dataclass(frozen=True)
class Domain:
    """The views that a container runs under."""

    isv: isvgen.Isv
    dsv: str = "owned"

    def arguments(self, blob: str) -> list[str]:
        """For the guest's `container`, if the packed ISV is in that file."""
        return ["--domain", "--isv", blob, "--dsv", self.dsv]


def pack_files(files: Mapping[str, bytes]) -> bytes:
    """The layout that workloads/guest/guestctl.c unpacks."""
    parts = (b"%s %d\n%s" % (name.encode(), len(data), data) for name, data in files.items())
    payload = b"".join(parts) + b"\0"
    if len(payload) > (room := SEED_ADDRESS - PAYLOAD_ADDRESS):
        raise InputError(f"the job's files take {len(payload):,} bytes; {room:,} fit")
    return payload


def script_guest(
    kernel: Kernel, options: Sequence[str], script: str, files: Mapping[str, bytes]
) -> Guest:
    """A guest that runs the script under `sh -e`, as root, in a folder that has the files."""
    payload = pack_files({"job.sh": script.encode(), **files})
    entry = cached("job", [payload], lambda out: (out / "payload").write_bytes(payload), "")
    return Guest(kernel, image.initramfs(), tuple(options), entry / "payload")


def workload_guest(
    kernel: Kernel,
    options: Sequence[str],
    workload: Workload,
    size: Size,
    domain: Domain | None,
    *,
    traced: bool = False,
    afterwards: str = "",
    beforehand: str = "",
) -> Guest:
    """A guest that runs the workload in a container. If `traced`, ftrace watches it, from the
    start of the workload's command: making a container is no part of a container's view.
    Root runs the scripts `beforehand` and `afterwards` outside the container."""
    files = {"root.tar": image.root_archive(workload).read_bytes()}
    views = []
    # ftrace-run says it itself, ahead of its reports.
    epilogue = "" if traced else f"printf %s {shlex.quote(WORKLOAD_ENDED)}\n"
    if domain:
        files["view.isv"] = isvgen.pack(domain.isv)
        views = domain.arguments("view.isv")
        epilogue += "sed 's/^/@perspective stat /' /sys/fs/cgroup/workload/perspective.stat\n"
    runner = TRACED_RUNNER if traced else ("container",)
    container = shlex.join([*runner, *views, "--keep-root"])
    command = shlex.join(["workload", "root.tar", *workload.command_line(size)])
    run = f'read -r seed <seed\n{container} --seed "$seed" {command}\n'
    script = f"{beforehand}{run}{epilogue}{afterwards}"
    return script_guest(kernel, options, script, files)
