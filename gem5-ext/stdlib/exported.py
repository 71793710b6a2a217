# SPDX-License-Identifier: BSD-3-Clause
"""A folder that `perspective export` wrote."""

import json
import struct
from pathlib import Path
from typing import Any

import m5
from gem5.resources.resource import DiskImageResource, KernelResource
from m5.perspective_build import FINGERPRINT

from .disks import add_disks
from .scheme import add_apics, add_hardware

INITRAMFS_ADDRESS = 128 << 20
# Where gem5 puts the kernel's boot parameters, and type_of_loader's offset in them.
LOADER_FIELDS_ADDRESS = 0x90200 + 0x210
UNNAMED_LOADER = 0xFF
APIC_CLOCK_DIVIDER = 16


class Exported:
    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).absolute()
        self._guest = json.loads((self._folder / "guest.json").read_text())
        if self._guest["extension"] != FINGERPRINT:
            raise ValueError(
                f"{folder} is for another version of gem5-ext/ and hw/ than this gem5 has: "
                "rebuild gem5, or export again"
            )
        # The ids of two work items: the job's set-up is over, and the job has ended.
        self.ready: int = self._guest["markers"]["ready"]
        self.done: int = self._guest["markers"]["done"]

    def add_scheme(self, board: Any) -> None:
        """Give every CPU of the board the scheme's hardware."""
        scheme = dict(self._guest["scheme"])
        if scheme["library"]:
            scheme["library"] = str(self._folder / scheme["library"])
        add_apics(board.get_processor())
        add_hardware(board.get_processor(), scheme)

    def set_workload(self, board: Any, checkpoint: Path | None = None) -> None:
        """Have the board boot the scheme's kernel, and run the job under its view."""
        if board.get_memory().get_size() < (least := self._guest["least_memory_mb"]) << 20:
            raise ValueError(f"the guest needs at least {least} MiB of memory")
        initramfs = self._folder / "initramfs.cpio"
        board.set_kernel_disk_workload(
            kernel=KernelResource(str(self._folder / "vmlinux")),
            disk_image=DiskImageResource(str(initramfs)),  # the board wants one; the guest does not
            checkpoint=checkpoint,
        )
        board.workload.command_line = " ".join([*self._guest["options"], *self._clocks(board)])
        disks = self._guest["disks"]
        add_disks(board, [disk | {"file": self._folder / disk["file"]} for disk in disks])

        # x86 gem5 has no initrd option, so fill in the boot protocol's fields as a loader would.
        fields = Path(m5.options.outdir) / "loader-fields.bin"
        size = initramfs.stat().st_size
        fields.write_bytes(struct.pack("<B7xII", UNNAMED_LOADER, INITRAMFS_ADDRESS, size))
        loaded = {
            INITRAMFS_ADDRESS: initramfs,
            LOADER_FIELDS_ADDRESS: fields,
            self._guest["job_address"]: self._folder / "job.bin",
        }
        board.workload.extras = [str(path) for path in loaded.values()]
        board.workload.extras_addrs = list(loaded)

    def _clocks(self, board: Any) -> list[str]:
        """The kernel is told its clocks, since measuring them takes most of a boot."""
        khz = round(board.get_clock_domain().clock[0].frequency.value / 1000)
        return [
            f"tsc_early_khz={khz}",
            f"lpj={khz * 1000 // self._guest['kernel_hz']}",
            f"lapic_timer_khz={khz // APIC_CLOCK_DIVIDER}",
        ]
