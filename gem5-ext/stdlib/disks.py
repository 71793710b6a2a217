# SPDX-License-Identifier: BSD-3-Clause
"""The disks that a guest reads its containers' images from."""

from collections.abc import Mapping, Sequence
from typing import Any

from m5.objects import AddrRange, PerspectiveDisk


def add_disks(board: Any, disks: Sequence[Mapping[str, Any]]) -> None:
    """Each has a `file`, and the `address` and `size` of its window."""
    for number, disk in enumerate(disks):
        address, size = disk["address"], disk["size"]
        device = PerspectiveDisk(file=str(disk["file"]), pio_addr=address, size=size)
        setattr(board, f"image_disk{number}", device)
        device.pio = board.get_io_bus().mem_side_ports
        if not board.get_cache_hierarchy().is_ruby():
            board.bridge.ranges.append(AddrRange(address, size=size))
