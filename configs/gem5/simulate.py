"""Simulate the guest up to one of its markers. The only argument is a JSON file with:

machine       a machine file's tables
policy        its name, or null for CPUs without the extension
library       the shared library that has it, or "" for one of hw/schemes/
detailed      true for O3 and caches, false for atomic CPUs
vmlinux, initramfs, command_line
restore       a checkpoint to start from, or null to boot
payload       a job to put at payload_address, or null
seed          a file to put at seed_address with it
until         "booted", "ready" or "done"
checkpoint    where to save one on getting there, or null

It writes measurement.json, and keeps progress.txt current.
"""

import json
import sys
import time
from pathlib import Path

import m5
from m5.objects import Root

import markers
from board import make_board
from failure import give_up
from recorder import Recorder

SLICE_SECONDS = 0.0002
# A guest that waits for ever costs little host time, so simulated time finds it first.
SILENCE_LIMIT_SECONDS = 30.0


def run_until(goal: int, recorder: Recorder, progress: Path) -> None:
    slice_ticks = m5.ticks.fromSeconds(SLICE_SECONDS)
    last_marker, last_report = m5.curTick(), 0.0
    while True:
        event = m5.simulate(slice_ticks)
        cause, marker = event.getCause(), event.getCode()
        if cause == "simulate() limit reached":
            if m5.curTick() - last_marker > m5.ticks.fromSeconds(SILENCE_LIMIT_SECONDS):
                give_up(f"the guest hangs: no marker in {SILENCE_LIMIT_SECONDS:g} simulated s")
        elif cause == "workbegin" and marker == goal:
            return
        elif cause == "workbegin" and marker == markers.DONE:
            give_up("the guest's job ended before it was ready to be measured")
        elif cause in ("workbegin", "workend"):
            last_marker = m5.curTick()
            (recorder.begin if cause == "workbegin" else recorder.end)(marker)
        else:
            give_up(f"simulation stopped: {cause}")

        if time.monotonic() - last_report > 1:
            last_report = time.monotonic()
            millions = recorder.instructions() / 1e6
            progress.write_text(f"{millions:.1f}M instructions, {recorder.samples} samples")


def main() -> None:
    spec = json.loads(Path(sys.argv[1]).read_text())
    out = Path(m5.options.outdir)
    root = Root(full_system=True, board=make_board(spec))
    m5.instantiate(spec["restore"])

    recorder, started = Recorder(root.board, spec["detailed"]), time.process_time()
    run_until(getattr(markers, spec["until"].upper()), recorder, out / "progress.txt")
    measurement = recorder.summary() | {"host_seconds": time.process_time() - started}
    (out / "measurement.json").write_text(json.dumps(measurement))
    if spec["checkpoint"] is not None:
        m5.checkpoint(spec["checkpoint"])


main()
