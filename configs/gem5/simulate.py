"""Simulate one stretch of a guest's job. The only argument is a JSON file with:

machine           a machine file's tables
scheme            the parameters of a PerspectiveUnit, or null for CPUs without one
stock_apic        whether to keep gem5's own APIC, which loses wake-ups
snapshot          the guest at the start, from perspective_sim/engines/gem5/state.py
restore           a checkpoint of gem5's to start from instead, or null
disks             the `file`, `address` and `size` of each of the guest's
payload           a `file` to put at an `address`, or null
control_markers   the first id that is not the workload's own
done_marker       the id that ends the job
markers           end after so many of the workload's own, or null
window            time `instructions` as `region`, after `warm_up`, and end; or null
checkpoint        where to save one at the end, or null

It writes measurement.json, and keeps progress.txt current.
"""

import json
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import m5

from board import start_board
from failure import give_up
from recorder import Recorder

SLICE_SECONDS = 0.0002
WINDOW_SLICE_SECONDS = 0.00002
# A guest that waits for ever costs little host time, so simulated time finds it first.
SILENCE_LIMIT_SECONDS = 30.0

Marker = tuple[bool, int]  # whether it begins a region, and which


def run(spec: dict[str, Any], recorder: Recorder) -> Iterator[Marker | None]:
    """Pauses at each of the workload's markers, and now and then, until the job ends."""
    progress = Path(m5.options.outdir) / "progress.txt"
    slice_ticks = m5.ticks.fromSeconds(WINDOW_SLICE_SECONDS if spec["window"] else SLICE_SECONDS)
    last_marker, last_report = m5.curTick(), 0.0
    while True:
        event = m5.simulate(slice_ticks)
        cause, marker = event.getCause(), event.getCode()
        if cause == "simulate() limit reached":
            if m5.curTick() - last_marker > m5.ticks.fromSeconds(SILENCE_LIMIT_SECONDS):
                give_up(f"the guest hangs: no marker in {SILENCE_LIMIT_SECONDS:g} simulated s")
            yield None
        elif cause not in ("workbegin", "workend"):
            give_up(f"simulation stopped: {cause}")
        elif marker == spec["done_marker"]:
            return
        elif marker < spec["control_markers"]:
            last_marker = m5.curTick()
            yield cause == "workbegin", marker

        if time.monotonic() - last_report > 1:
            last_report = time.monotonic()
            millions = recorder.instructions() / 1e6
            progress.write_text(f"{millions:.1f}M instructions, {recorder.samples} samples")


def time_regions(pauses: Iterator[Marker | None], recorder: Recorder, count: int | None) -> None:
    seen = 0
    for seen, (begins, region) in enumerate(islice(filter(None, pauses), count), 1):
        if begins:
            recorder.begin(region)
        elif recorder.is_open(region):
            recorder.end(region)
        elif seen > 1 or count is None:  # a stretch may warm up in the end of a sample
            give_up(f"the guest ended region {region}, which had not begun")
    if count is not None and seen < count:
        give_up("the guest's job ended sooner than it had on QEMU")


def time_window(pauses: Iterator[Marker | None], recorder: Recorder, window: Any) -> None:
    def run_to(instructions: int) -> bool:
        while recorder.instructions() < instructions:
            if next(pauses, True) is not None:
                return False
        return True

    if not run_to(window["warm_up"]):
        give_up("the guest's region ended sooner than it had on QEMU")
    recorder.begin(window["region"])
    run_to(window["warm_up"] + window["instructions"])
    recorder.end(window["region"])


def main() -> None:
    spec = json.loads(Path(sys.argv[1]).read_text())
    recorder = Recorder(start_board(spec))
    started, pauses = time.process_time(), run(spec, recorder)
    if spec["window"]:
        time_window(pauses, recorder, spec["window"])
    else:
        time_regions(pauses, recorder, spec["markers"])
    measurement = recorder.summary() | {"host_seconds": time.process_time() - started}
    Path(m5.options.outdir, "measurement.json").write_text(json.dumps(measurement))
    if spec["checkpoint"] is not None:
        m5.checkpoint(spec["checkpoint"])


main()
