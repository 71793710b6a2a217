"""Run several plays from one snapshot, and trace what the memory system sees of each.

The only argument is a JSON file as for simulate.py, with also:

plays    folders, each with a file `mailbox` to be the payload
lead_in  whether they start only at the guest's next begin marker

Each play runs in a fork of the simulator, so all start from the very same state. Its
folder gets trace.txt, from gem5's own debug output, and ending.json.
"""

import ctypes
import json
import os
import shutil
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import _m5.core
import m5
import m5.debug
import m5.trace

from board import start_board
from cores import view_units
from failure import give_up

FLAGS = {"classic": ("TLB", "Cache"), "ruby": ("TLB", "ProtocolTrace")}
LIMIT_SECONDS = 0.02
PR_SET_PDEATHSIG = 1


def run_until(cause: str, doing: str) -> Any:
    event = m5.simulate(m5.ticks.fromSeconds(LIMIT_SECONDS))
    if event.getCause() != cause:
        raise RuntimeError(f"the guest did not finish {doing}: {event.getCause()}")
    return event


def perform(spec: dict[str, Any], board: Any, play: Path) -> None:
    shutil.copy(play / "mailbox", spec["payload"]["file"])
    if spec["lead_in"]:  # gem5 itself reads the payload only when it first simulates
        board.payload.startup()
    m5.trace.output(str(play / "trace.txt"))
    for core in board.get_processor().get_cores():
        m5.trace.ignore(core.get_simobject().mmu.itb.path())  # half of the lines
    for flag in FLAGS[spec["machine"]["memory"]["caches"]]:
        m5.debug.flags[flag].enable()

    event = run_until("workend", play.name)
    ending = {
        "tick": m5.curTick(),
        "recovered": event.getCode(),
        "view_caches": [unit.cacheContents() for unit in view_units(board)],
    }
    (play / "ending.json").write_text(json.dumps(ending))


def main() -> None:
    spec = json.loads(Path(sys.argv[1]).read_text())
    if not _m5.core.TRACING_ON:
        give_up("this gem5 has no debug output: use gem5.opt, not gem5.fast")
    board = start_board(spec)
    if spec["lead_in"]:
        run_until("workbegin", "its lead-in")

    for index, play in enumerate(map(Path, spec["plays"])):
        Path(m5.options.outdir, "progress.txt").write_text(f"{index} of {len(spec['plays'])}")
        if os.fork() == 0:
            try:
                ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # end with the parent
                perform(spec, board, play)
            except Exception:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1] != 0:
            give_up(f"gem5 failed in {play.name}")


main()
