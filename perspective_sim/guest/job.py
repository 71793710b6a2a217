"""A job is a shell script and its files. The host puts it in memory that the kernel leaves alone,
so one booted guest can take any job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import cached
from perspective_sim.config.container import Disk
from perspective_sim.errors import InputError
from perspective_sim.guest import image

PAYLOAD_ADDRESS = 256 << 20
PAYLOAD_LIMIT = 128 << 20
SEED_BYTES = 8
SEED_ADDRESS = PAYLOAD_ADDRESS + PAYLOAD_LIMIT - SEED_BYTES
DISKS_ADDRESS = 8 << 30
MOST_DISKS, MOST_DISK_BYTES = 128, 512 << 30
KERNEL_HZ = 100  # as in linux-patches/config/base.config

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
class Window:
    """Where the guest finds a disk, in its physical memory."""

    file: Path
    address: int
    size: int


def windows_of(disks: Sequence[Disk]) -> list[Window]:
    if len(disks) > MOST_DISKS or sum(disk.size for disk in disks) > MOST_DISK_BYTES:
        raise InputError(
            f"the images and volumes are more than {MOST_DISKS}, "
            f"or their disks take more than {MOST_DISK_BYTES >> 30} GB"
        )
    addresses = accumulate((disk.size for disk in disks), initial=DISKS_ADDRESS)
    return [Window(d.file, address, d.size) for d, address in zip(disks, addresses, strict=False)]


@dataclass(frozen=True)
class Guest:
    """All that an engine needs to boot a guest and give it a job."""

    kernel: Kernel
    initramfs: Path
    options: tuple[str, ...]
    payload: Path
    seed: int = 0  # for workloads/guest/shuffle.h. The engine puts it at SEED_ADDRESS.
    disks: tuple[Disk, ...] = ()
    keeps_output: bool = False  # of its program, which may print its own timings

    @property
    def windows(self) -> list[Window]:
        return windows_of(self.disks)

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
