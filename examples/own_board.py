"""A gem5 script of the usual kind, with a scheme added: gem5.opt own_board.py EXPORTED.

It boots on atomic cores, and switches to out-of-order ones when the workload is ready.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import m5
from gem5.components.boards.x86_board import X86Board
from gem5.components.memory.single_channel import SingleChannelDDR4_2400
from gem5.components.perspective import Exported
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_switchable_processor import SimpleSwitchableProcessor
from gem5.isas import ISA
from gem5.simulate.exit_event import ExitEvent
from gem5.simulate.simulator import Simulator

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("exported", help="a folder from `perspective export`")
parser.add_argument("--ruby", action="store_true", help="use Ruby's caches, not the classic ones")
parser.add_argument("--save", type=Path, help="keep a checkpoint of the end of the boot here")
parser.add_argument("--restore", type=Path, help="start from such a checkpoint")
args = parser.parse_args()


def caches() -> Any:
    if args.ruby:
        from gem5.components.cachehierarchies.ruby import mesi_two_level_cache_hierarchy as ruby

        return ruby.MESITwoLevelCacheHierarchy("32KiB", 8, "32KiB", 8, "1MiB", 16, num_l2_banks=2)
    from gem5.components.cachehierarchies.classic import (
        private_l1_private_l2_walk_cache_hierarchy as classic,
    )

    return classic.PrivateL1PrivateL2WalkCacheHierarchy("32KiB", "32KiB", "1MiB")


processor = SimpleSwitchableProcessor(CPUTypes.ATOMIC, CPUTypes.O3, num_cores=2, isa=ISA.X86)
board = X86Board("3GHz", processor, SingleChannelDDR4_2400("1GiB"), caches())

exported = Exported(args.exported)
exported.add_scheme(board)
exported.set_workload(board, checkpoint=args.restore)


def on_work_begin() -> Iterator[bool]:
    """True ends the simulation."""
    if args.save:
        m5.checkpoint(str(args.save))
    while simulator.get_last_exit_event_code() not in (exported.ready, exported.done):
        yield False
    processor.switch()
    m5.stats.reset()
    while simulator.get_last_exit_event_code() != exported.done:
        yield False
    yield True


handlers = {ExitEvent.WORKBEGIN: on_work_begin(), ExitEvent.WORKEND: lambda: False}
simulator = Simulator(board, on_exit_event=handlers)
simulator.run()
