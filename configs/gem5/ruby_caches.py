"""Private L1s, a slice of shared L2 for each core and a directory, on Ruby's MESI_Two_Level."""

from collections.abc import Iterator
from typing import Any

from gem5.components.cachehierarchies.ruby.mesi_two_level_cache_hierarchy import (
    MESITwoLevelCacheHierarchy,
)

# What the L1's request and the network, both ways, add to an L2 hit.
CYCLES_AROUND_L2 = 5
LINE_BITS = 6


class RubyCaches(MESITwoLevelCacheHierarchy):
    # What the L2, the network and the directory add to a DRAM access.
    _cycles_around_memory = 9

    def __init__(self, machine: dict[str, Any]) -> None:
        shapes = {}
        for level in ("l1i", "l1d", "l2"):
            shapes[f"{level}_size"] = f"{machine[level]['size_kb']}KiB"
            shapes[f"{level}_assoc"] = machine[level]["ways"]
        super().__init__(num_l2_banks=machine["core"]["count"], **shapes)
        self._machine = machine

    def incorporate_cache(self, board: Any) -> None:
        super().incorporate_cache(board)
        machine, ruby = self._machine, self.ruby_system
        for router in ruby.network.routers:
            router.int_routing_latency = router.ext_routing_latency = 0
        for l1 in ruby.l1_controllers:
            l1.mandatory_queue_latency = machine["l1d"]["latency_cycles"] - 1
            l1.l1_request_latency = l1.l1_response_latency = 1
            l1.enable_prefetch = machine["memory"]["prefetch"]
            # Since v24.1 the standard library says 64, which makes each L1 a single set.
            l1.L1Icache.start_index_bit = l1.L1Dcache.start_index_bit = LINE_BITS
        for l2 in ruby.l2_controllers:
            hit_cycles = max(1, machine["l2"]["latency_cycles"] - CYCLES_AROUND_L2)
            l2.l2_response_latency = l2.to_l1_latency = hit_cycles
            l2.l2_request_latency = 1

    def l1_statistics(self) -> Iterator[tuple[str, Any]]:
        """Each with its name in our results."""
        ruby = self.ruby_system
        # The first routers are those of the L1s.
        for l1, router in zip(ruby.l1_controllers, ruby.network.routers, strict=False):
            yield "l1i_misses", l1.L1Icache.resolveStat("m_demand_misses")
            yield "l1d_misses", l1.L1Dcache.resolveStat("m_demand_misses")
            sent = {statistic.name: statistic for statistic in router.getStats()}
            yield "l1d_writebacks", sent["msg_count.Writeback_Data"]
