"""Private L1s and a shared L2, from gem5's classic snooping caches."""

from collections.abc import Iterator
from typing import Any

from gem5.components.cachehierarchies.classic.no_cache import NoCache
from m5.objects import Cache, L2XBar, StridePrefetcher, TaggedPrefetcher

from cores import view_units

# A classic cache takes one requestor, so each walker has a small one in place of the L1D.
WALKER_CACHE = {"size_kb": 8, "ways": 4, "latency_cycles": 2}
# What the L2's crossbar, and the L1 on the way in and out, add to an L2 hit.
CYCLES_AROUND_L2 = 3


def _cache(shape: dict[str, int], hit_cycles: int, mshrs: int, slices: int = 1) -> Any:
    return Cache(
        size=f"{shape['size_kb'] * slices}KiB",
        assoc=shape["ways"],
        tag_latency=hit_cycles,
        data_latency=hit_cycles,
        response_latency=1,
        mshrs=mshrs,
        tgts_per_mshr=20,
    )


def _stride_prefetcher() -> Any:
    """With v24.0's settings, whatever a release's defaults."""
    prefetcher = StridePrefetcher(degree=4, distance=0)
    if "use_cache_line_address" in StridePrefetcher._params:
        prefetcher.use_cache_line_address = False
    return prefetcher


class ClassicCaches(NoCache):
    """NoCache brings the memory bus and the bridge from I/O; the caches go in front of them."""

    # What the memory bus and the L2's response add to a DRAM access.
    _cycles_around_memory = 12

    def __init__(self, machine: dict[str, Any]) -> None:
        super().__init__()
        self._machine = machine

    def _private(self, shape: dict[str, int], port: Any) -> Any:
        cache = _cache(shape, shape["latency_cycles"], mshrs=16)
        cache.cpu_side = port
        cache.mem_side = self.l2bus.cpu_side_ports
        return cache

    def incorporate_cache(self, board: Any) -> None:
        machine, cores = self._machine, board.get_processor().get_cores()
        cpus = [core.get_simobject() for core in cores]

        self.l2bus = L2XBar(width=64)
        hit_cycles = max(1, machine["l2"]["latency_cycles"] - CYCLES_AROUND_L2)
        self.l2 = _cache(machine["l2"], hit_cycles, mshrs=32, slices=len(cores))
        self.l2.cpu_side = self.l2bus.mem_side_ports
        self.l2.mem_side = self.membus.cpu_side_ports

        self.l1i = [self._private(machine["l1i"], cpu.icache_port) for cpu in cpus]
        self.l1d = [self._private(machine["l1d"], cpu.dcache_port) for cpu in cpus]
        if machine["memory"]["prefetch"]:
            for l1i, l1d in zip(self.l1i, self.l1d, strict=True):
                l1i.prefetcher, l1d.prefetcher = TaggedPrefetcher(), _stride_prefetcher()
        ports = [tlb.walker.port for cpu in cpus for tlb in (cpu.mmu.itb, cpu.mmu.dtb)]
        ports += [unit.port for unit in view_units(board)]
        self.walker_caches = [self._private(WALKER_CACHE, port) for port in ports]

        for core in cores:
            core.connect_interrupt(self.membus.mem_side_ports, self.membus.cpu_side_ports)
        for _, port in board.get_mem_ports():
            self.membus.mem_side_ports = port
        board.connect_system_port(self.membus.cpu_side_ports)
        self._setup_coherent_io_bridge(board)

    def l1_statistics(self) -> Iterator[tuple[str, Any]]:
        """Each with its name in our results."""
        for l1i, l1d in zip(self.l1i, self.l1d, strict=True):
            yield "l1i_misses", l1i.resolveStat("demandMshrMisses")
            yield "l1d_misses", l1d.resolveStat("demandMshrMisses")
            yield "l1d_writebacks", l1d.resolveStat("writebacks")
