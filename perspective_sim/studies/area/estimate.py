"""Asking CACTI about one array."""

import csv
import math
import re
import subprocess
import tempfile
from pathlib import Path

from pydantic import BaseModel

from perspective_sim.build import cacti
from perspective_sim.errors import InputError
from perspective_sim.studies.area.arrays import Array

NODES_NM = (22, 32, 45, 65, 90)
FAILED_SEARCH = re.compile(r"^ERROR: (.*)", re.MULTILINE)


class Cost(BaseModel):
    area_mm2: float
    access_ps: float
    read_pj: float
    leakage_mw: float


def _configuration(stock: str, array: Array, node_nm: int) -> str:
    block = math.ceil(array.entry_bits / 8)
    for key, value in {
        "size (bytes)": array.entries * block,
        "block size (bytes)": block,
        "associativity": array.ways,
        "output/input bus width": array.entry_bits,
        "technology (u)": node_nm / 1000,
    }.items():
        stock = re.sub(rf"^-{re.escape(key)} .*", f"-{key} {value}", stock, flags=re.MULTILINE)
    return stock


def _refusal(done: subprocess.CompletedProcess[str]) -> str:
    """CACTI tells of a bad input on stderr, and of a search that found nothing on stdout."""
    reasons = [*done.stderr.splitlines(), *FAILED_SEARCH.findall(done.stdout)]
    return reasons[0].rstrip(": ") if reasons else f"status {done.returncode}"


def cost_of(array: Array, node_nm: int) -> Cost:
    """As CACTI's stock cache with an entry in each block. It adds tags and ECC of its own."""
    folder = cacti.build()
    with tempfile.TemporaryDirectory() as scratch:
        given, table = Path(scratch, "cache.cfg"), Path(scratch, "cache.cfg.out")
        given.write_text(_configuration((folder / "cache.cfg").read_text(), array, node_nm))
        command: list[str | Path] = [folder / "cacti", "-infile", given]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if not table.exists():  # which its exit status does not always tell
            raise InputError(
                f"CACTI cannot build {array.entries} entries of {array.entry_bits} bits in "
                f"{array.ways} ways: {_refusal(done)}"
            )
        [row] = csv.DictReader(table.read_text().splitlines(), skipinitialspace=True)
    return Cost(
        area_mm2=float(row["Area (mm2)"]),
        access_ps=1000 * float(row["Access time (ns)"]),
        read_pj=1000 * float(row["Dynamic read energy (nJ)"]),
        leakage_mw=float(row["Standby leakage per bank(mW)"]),
    )
