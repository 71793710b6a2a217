"""Cycles and counters between the guest's begin and end markers."""

from collections import Counter
from typing import Any

import m5

from cores import view_units

# Statistics of an O3 CPU that explain a test's cycles, by their names in our results.
CPU_STATISTICS = (
    ("micro_ops", "commitStats0.numOps"),
    ("branch_mispredicts", "commit.branchMispredicts"),
    ("order_violations", "iew.memOrderViolationEvents"),
    ("dtlb_misses", "mmu.dtb.rdMisses"),
    ("dtlb_misses", "mmu.dtb.wrMisses"),
)


def _misses(tlb: Any) -> list[Any]:
    """A fetch counts as a write, unless the release has exMisses."""
    return [statistic for statistic in tlb.getStats() if statistic.name.endswith("Misses")]


def _statistics(board: Any, cpus: list[Any]) -> list[tuple[str, Any]]:
    [memory] = board.get_memory().get_memory_controllers()
    return [
        *((name, cpu.resolveStat(path)) for cpu in cpus for name, path in CPU_STATISTICS),
        *(("itlb_misses", found) for cpu in cpus for found in _misses(cpu.mmu.itb)),
        *board.get_cache_hierarchy().l1_statistics(),
        ("l2_misses", memory.resolveStat("numReads")),
        ("l2_writebacks", memory.resolveStat("numWrites")),
    ]


class Recorder:
    def __init__(self, board: Any) -> None:
        self._cpus = [core.get_simobject() for core in board.get_processor().get_cores()]
        self._units = view_units(board)
        self._statistics = _statistics(board, self._cpus)
        self._ticks_per_cycle: int = board.clk_domain.clock[0].getValue()
        self._open: dict[int, tuple[int, Counter[str]]] = {}
        self._regions: dict[int, dict[str, Any]] = {}
        self._first_cycle = self._cycle()
        self.samples = 0

    def _cycle(self) -> int:
        return int(m5.curTick()) // self._ticks_per_cycle

    def instructions(self) -> int:
        return sum(cpu.totalInsts() for cpu in self._cpus)

    def _counters(self) -> Counter[str]:
        total = Counter(instructions=self.instructions())
        for name, statistic in self._statistics:
            total[name] += int(statistic.total)
        for unit in self._units:
            total.update(unit.counters())
        return total

    def begin(self, region: int) -> None:
        self._open[region] = self._cycle(), self._counters()

    def end(self, region: int) -> None:
        began, before = self._open.pop(region)
        record = self._regions.setdefault(region, {"samples": [], "counters": Counter()})
        record["samples"].append(self._cycle() - began)
        record["counters"].update(self._counters())
        record["counters"].subtract(before)
        self.samples += 1

    def is_open(self, region: int) -> bool:
        return region in self._open

    def summary(self) -> dict[str, Any]:
        return {
            "regions": self._regions,
            "cycles": self._cycle() - self._first_cycle,
            "instructions": self.instructions(),
            "counters": self._counters(),
            "hardware": self._units[0].facts() if self._units else {},
        }
