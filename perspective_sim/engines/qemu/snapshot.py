"""A guest at one moment, from which either engine can go on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from perspective_sim.build import tools
from perspective_sim.engines.qemu import devices

KERNEL_HALF = 0xFFFF800000000000
Registers = dict[int, dict[int, int]]  # Perspective's MSRs, by the address of a CPU's own area


@contextmanager
def nameless_file() -> Iterator[Path]:
    """A file in memory that our children can open too. It goes with us, however we end."""
    with os.fdopen(os.memfd_create("perspective")) as file:
        yield Path("/proc/self/fd").resolve() / str(file.fileno())


def copy_ram(source: Path, target: Path) -> None:
    tools.run("cp", "--sparse=always", source, target)


@dataclass(frozen=True)
class Cpu:
    state: devices.Fields
    area: int  # Linux's per-CPU one
    registers: dict[int, int]


@dataclass(frozen=True)
class Snapshot:
    ram: Path
    devices: bytes  # QEMU's migration stream, without the memory
    registers: Registers
    console: bytes
    seconds: float = 0  # of CPU time, that it took to get here from the snapshot before
    lines: Sequence[int] = ()  # the addresses of the data that it has used, the oldest first

    def cpus(self) -> list[Cpu]:
        found = []
        for state in devices.read(self.devices, "cpu"):
            gs_base = state["env.segs.5.base"]
            area = gs_base if gs_base >= KERNEL_HALF else state["env.kernelgsbase"]
            found.append(Cpu(state, area, self.registers.get(area, {})))
        return found

    def write(self, address: int, data: bytes) -> None:
        with self.ram.open("r+b") as ram:
            ram.seek(address)
            ram.write(data)

    @contextmanager
    def copy(self) -> Iterator["Snapshot"]:
        """A guest that goes on changes its snapshot's memory."""
        with nameless_file() as ram:
            copy_ram(self.ram, ram)
            yield replace(self, ram=ram)

    def save(self, folder: Path) -> None:
        copy_ram(self.ram, folder / "ram")
        (folder / "devices").write_bytes(self.devices)
        (folder / "registers").write_bytes(TypeAdapter(Registers).dump_json(self.registers))
        (folder / "console").write_bytes(self.console)

    @classmethod
    def load(cls, folder: Path) -> "Snapshot":
        registers = TypeAdapter(Registers).validate_json((folder / "registers").read_bytes())
        stream, console = ((folder / name).read_bytes() for name in ("devices", "console"))
        return cls(folder / "ram", stream, registers, console)
