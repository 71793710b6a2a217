"""One run of a workload on the qemu engine, with each cycle and hold put down to an address."""

import struct
from typing import NamedTuple

from pydantic import BaseModel

import isvgen
from perspective_sim.engines.engine import Trial, read_output
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch

# The words of perspective_layout, in mm/perspective/layout.c.
LAYOUT = ("page_bytes", "page_head", "page_slab_bit", "page_cache", "cache_name")
SYMBOLS = {
    "owners": "perspective_owners",
    "per_cpu_offsets": "__per_cpu_offset",
    "per_cpu_bytes": "__per_cpu_end",
    "system_call": "entry_SYSCALL_64",
}
# Called on leaving a restricted address space, with the cause, the code's address and the data's.
SWITCHED = "ward_switched"


class Hold(NamedTuple):
    node: int
    pc: int
    cause: str  # its counter's name
    data_kind: str  # "global", "per-cpu", "slab" or "other"
    data_address: int  # of a variable
    data_name: str  # of anything else
    owned: bool  # by any domain
    times: int
    cycles: int


class SystemCall(NamedTuple):
    view: int
    number: int
    made: int
    without_switch: int


class LateSwitch(NamedTuple):
    view: int
    number: int  # of the system call
    cause: int
    pc: int
    data_kind: str  # and the next two, as in a Hold
    data_address: int
    data_name: str
    times: int


class Samples(BaseModel):
    """As qemu-ext/tasks/attribution.cc gives them. A node is a chain of calls, and 0 has none."""

    calls: list[tuple[int, int]]  # by node: its parent, and the address of its last call
    cycles: list[tuple[int, int, int]]  # a node, a block's address or 0 for user code, its cycles
    holds: list[Hold]
    system_calls: list[SystemCall] = []  # only if the kernel has restricted address spaces
    switches: list[LateSwitch] = []

    def chain(self, node: int) -> list[int]:
        """The addresses of its calls, from the outermost."""
        addresses = []
        while node:
            node, address = self.calls[node]
            addresses.append(address)
        return addresses[::-1]


def take(trial: Trial, image: isvgen.KernelImage, watch: Watch) -> Samples:
    words = struct.Struct(f"<{len(LAYOUT)}Q")
    offsets = words.unpack(image.read(image.symbol("perspective_layout"), words.size))
    layout = dict(zip(LAYOUT, offsets, strict=True))
    layout |= {key: image.symbol(name) for key, name in SYMBOLS.items()}
    layout["switched"] = image.symbol(SWITCHED) if image.has_symbol(SWITCHED) else 0
    output = QemuEngine().run_task("attribute", [trial], watch, layout=layout)
    return read_output(Samples, output)
