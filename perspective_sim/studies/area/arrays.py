"""The shape of each view cache: as configured here, and as the paper gives it."""

from pathlib import Path

from pydantic import BaseModel

from perspective_sim.build import tools
from perspective_sim.build.store import Input, cached
from perspective_sim.config.machine import Hardware
from perspective_sim.paths import HW, ROOT

COUNTER = Path(__file__).with_name("entry_bits.cc")


class Array(BaseModel):
    entries: int
    ways: int
    entry_bits: int


PAPER = {
    "isv": Array(entries=128, ways=4, entry_bits=57),
    "dsv": Array(entries=128, ways=4, entry_bits=53),
}


def configured(hardware: Hardware) -> dict[str, Array]:
    def build(out: Path) -> None:
        tools.run("g++", "-std=c++17", f"-I{ROOT}", COUNTER, HW / "settings.cc", "-o", out / "bits")

    inputs: list[Input] = [tools.toolchain("g++"), Path(__file__), COUNTER, HW]
    program = cached("entry-bits", inputs, build, "") / "bits"
    isv = (hardware.isv_entries, hardware.isv_ways, hardware.isv_entry_reach)
    dsv = (hardware.dsv_entries, hardware.dsv_ways)
    shape = (*isv, *dsv, hardware.granule_bytes, hardware.dsv_entry_pages)
    isv_bits, dsv_bits = map(int, tools.run(program, *map(str, shape)).split())
    return {
        "isv": Array(entries=isv[0], ways=isv[1], entry_bits=isv_bits),
        "dsv": Array(entries=dsv[0], ways=dsv[1], entry_bits=dsv_bits),
    }
