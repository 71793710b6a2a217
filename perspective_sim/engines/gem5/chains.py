"""A guest with no kernel, which follows chains of dependent loads and of jumps.

Its addresses are physical ones, so it knows which sets of a cache each chain falls in.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from perspective_sim.config.machine import LINE_BYTES, Machine
from perspective_sim.engines.gem5 import state
from perspective_sim.guest import markers

LEAST_STEPS = 2048  # in a timed region, so that its ends do not count
LARGE_PAGE, TABLE = 2 << 20, 4096
# The program and its page tables each share sets with a few lines of any chain.
TABLES, PROGRAM, FIRST_CHAIN = 0x10000, 0x20000, LARGE_PAGE
PRESENT, LARGE = 0x63, 0x80  # writable, accessed and dirty too

LONG_MODE = {
    "cr0": 0x8000_0011,
    "cr3": TABLES,
    "cr4": 0x20,
    "efer": 0x500,
    "rflags": 2,
    "rip": PROGRAM,
    "r3": markers.BASE,  # rbx
    "cs.flags": 0x00AF_9B00,
    **{f"{name}.flags": 0x00CF_9300 for name in ("ss", "ds", "es", "fs", "gs")},
}


@dataclass(frozen=True)
class Chain:
    span: int  # bytes
    stride: int = LINE_BYTES
    jumps: bool = False  # it is code, not data

    @property
    def links(self) -> int:
        return self.span // self.stride

    @property
    def laps(self) -> int:
        return ceil(LEAST_STEPS / self.links)

    @property
    def steps(self) -> int:
        """In its timed region."""
        return self.laps * self.links


def _code(opcode: str, operand: int) -> bytes:
    return bytes.fromhex(opcode) + struct.pack("<i", operand)


def _marker(offset: int, number: int) -> bytes:
    """mov edi, NUMBER; mov rax, [rbx + OFFSET]. It leaves 0 in rax."""
    return _code("bf", number) + _code("48 8b 83", offset)


def _follow(chain: Chain, start: int, laps: int) -> bytes:
    """It starts from rax, and so only once the marker before it has fired."""
    code = _code("48 8d 90", start)  # lea rdx, [rax + START]
    if chain.jumps:
        # mov ecx, LAPS; 1: lea rbp, [2f]; jmp rdx; 2: dec ecx; jnz 1b
        return code + _code("b9", laps) + bytes.fromhex("48 8d 2d 02000000  ff e2  ff c9  75 f3")
    # mov ecx, LOADS; 1: mov rdx, [rdx]; dec ecx; jnz 1b
    return code + _code("b9", laps * chain.links) + bytes.fromhex("48 8b 12  ff c9  75 f9")


def _links(chain: Chain, start: int) -> Iterator[tuple[int, bytes]]:
    for index in range(chain.links):
        following = (index + 1) % chain.links
        if not chain.jumps:
            link = struct.pack("<Q", start + following * chain.stride)
        elif following:
            link = _code("e9", chain.stride - 5)  # jmp to the next
        else:
            link = bytes.fromhex("ff e5")  # jmp rbp
        yield start + index * chain.stride, link


def _page_tables() -> Iterator[tuple[int, bytes]]:
    """They map the first 4 GB, which have the markers, to themselves."""

    def table(addresses: range, flags: int) -> bytes:
        return b"".join(struct.pack("<Q", address | flags) for address in addresses)

    upper, lower = TABLES + TABLE, TABLES + 2 * TABLE
    yield TABLES, table(range(upper, lower, TABLE), PRESENT)
    yield upper, table(range(lower, lower + 4 * TABLE, TABLE), PRESENT)
    yield lower, table(range(0, 1 << 32, LARGE_PAGE), PRESENT | LARGE)


def _memory(chains: Sequence[Chain]) -> Iterator[tuple[int, bytes]]:
    yield from _page_tables()
    program, start = b"", FIRST_CHAIN
    for region, chain in enumerate(chains):
        yield from _links(chain, start)
        program += _follow(chain, start, laps=2)  # to warm up
        program += _marker(markers.BEGIN_OFFSET, region)
        program += _follow(chain, start, chain.laps)
        program += _marker(markers.END_OFFSET, region)
        start += ceil(chain.span / LARGE_PAGE) * LARGE_PAGE
    yield PROGRAM, program + _marker(markers.BEGIN_OFFSET, markers.DONE) + bytes.fromhex("eb fe")


def snapshot(chains: Sequence[Chain], machine: Machine, ram: Path) -> dict[str, Any]:
    """As `state.of` gives it. The first core times each chain, as the region of its index."""
    with ram.open("wb") as file:
        file.truncate(machine.memory.size_mb << 20)
        for address, data in _memory(chains):
            file.seek(address)
            file.write(data)
    registers = dict.fromkeys((*state.CPU, "tsc"), 0) | LONG_MODE
    cpus: list[dict[str, Any]] = [
        {"registers": registers | {"halted": int(core > 0)}, "apic": None, "view_registers": []}
        for core in range(machine.core.count)
    ]
    return {"ram": ram, "cpus": cpus, "serial_port": None, "cached": []}
