"""The whole simulated PC, with the kernel and the initramfs in its memory."""

import struct
from pathlib import Path
from typing import Any

import m5
from gem5.components.boards.x86_board import X86Board
from gem5.components.memory.simple import SingleChannelSimpleMemory
from m5.objects import PerspectivePayload

from classic_caches import ClassicCaches, NoCaches
from cores import make_processor

INITRAMFS_ADDRESS = 128 << 20
# Where gem5 puts the kernel's boot parameters, and type_of_loader's offset in them.
LOADER_FIELDS_ADDRESS = 0x90200 + 0x210
UNNAMED_LOADER = 0xFF


def _caches(spec: dict[str, Any]) -> Any:
    if not spec["detailed"]:
        return NoCaches()
    if spec["machine"]["memory"]["caches"] == "classic":
        return ClassicCaches(spec["machine"])
    from ruby_caches import RubyCaches  # a binary with another protocol cannot import it

    return RubyCaches(spec["machine"])


def _add_initramfs(workload: Any, archive: Path) -> None:
    """x86 gem5 has no initrd option, so fill in the boot protocol's fields as a loader would."""
    fields = Path(m5.options.outdir) / "loader-fields.bin"
    size = archive.stat().st_size
    fields.write_bytes(struct.pack("<B7xII", UNNAMED_LOADER, INITRAMFS_ADDRESS, size))
    workload.extras = [str(archive), str(fields)]
    workload.extras_addrs = [INITRAMFS_ADDRESS, LOADER_FIELDS_ADDRESS]


def make_board(spec: dict[str, Any]) -> Any:
    machine, caches = spec["machine"], _caches(spec)
    on_chip_ns = caches._cycles_around_memory * 1000 / machine["core"]["clock_mhz"]
    board = X86Board(
        clk_freq=f"{machine['core']['clock_mhz']}MHz",
        processor=make_processor(spec),
        memory=SingleChannelSimpleMemory(
            latency=f"{max(0, machine['memory']['latency_ns'] - on_chip_ns)}ns",
            latency_var="0ns",
            bandwidth="25.6GiB/s",
            size=f"{machine['memory']['size_mb']}MiB",
        ),
        cache_hierarchy=caches,
    )
    board.exit_on_work_items = True
    board.workload.object_file = spec["vmlinux"]
    board.workload.command_line = spec["command_line"]
    if spec["restore"] is None:
        _add_initramfs(board.workload, Path(spec["initramfs"]))
    if spec["payload"] is not None:
        board.payload = PerspectivePayload(file=spec["payload"], address=spec["payload_address"])
        board.seed = PerspectivePayload(file=spec["seed"], address=spec["seed_address"])
    board._pre_instantiate()
    return board
