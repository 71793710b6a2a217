"""An image's disk and its clock, on gem5."""

from pathlib import Path

import pytest

from perspective_sim.cli.main import main
from perspective_sim.guest import rootfs
from perspective_sim.results import record

pytestmark = pytest.mark.gem5


@pytest.mark.parametrize("machine", ["paper", "paper-classic"])
def test_a_program_reads_the_disk_and_the_simulated_clock(tmp_path, machine):
    rootfs.add_compiled([Path(__file__).with_name("late_reader.c")], tmp_path / "image/reader")
    (tmp_path / "image/late").write_bytes(bytes(range(256)) * 16)
    options = ["--image", tmp_path / "image", "--command", "/reader", "--size", "trace"]
    options += ["--engine", "gem5", "--machine", machine, "--whole", "--boots", "1"]
    assert main(["run", *map(str, options), "--scheme", "unsafe", "--out", f"{tmp_path}/out"]) == 0
    found = record.load(tmp_path / "out").schemes["unsafe"]
    total, stamps = map(int, found.output.split())
    assert total == 16 * sum(range(256))
    # Each takes at least three cycles, where QEMU would count one.
    assert 3 * 80_000 <= stamps < found.tests["command"].cycles
