# SPDX-License-Identifier: BSD-3-Clause
from typing import Any

from m5.objects.BranchPredictor import SimpleIndirectPredictor
from m5.objects.Cache import BaseCache
from m5.objects.ClockedObject import ClockedObject
from m5.objects.Device import BasicPioDevice
from m5.objects.Workload import StubWorkload
from m5.objects.X86LocalApic import X86LocalApic
from m5.objects.X86MMU import X86MMU
from m5.objects.X86TLB import X86TLB
from m5.objects.XBar import NoncoherentXBar
from m5.params import NULL, Param, RequestPort, VectorParam
from m5.proxy import Parent
from m5.SimObject import PyBindMethod, SimObject


class PerspectiveUnit(ClockedObject):
    """One core's registers, view caches and refill port. Make it a child of the CPU."""

    type = "PerspectiveUnit"
    cxx_class = "gem5::PerspectiveUnit"
    cxx_header = "gem5-ext/unit.hh"
    cxx_exports = [  # noqa: RUF012
        PyBindMethod(name)
        for name in ("counters", "facts", "cacheContents", "writeRegister", "preload")
    ]

    port = RequestPort("Refills of both view caches")
    system = Param.System(Parent.any, "Invalidations reach every unit of this system")
    l1d = Param.SimObject(NULL, "For a scheme that asks about hits. By default, the CPU's")

    # These have no defaults: the machine file and the scheme have them.
    scheme = Param.String("A policy that hw/schemes/ or the library registers")
    library = Param.String("A shared library with a user's policy")
    parameter_names = VectorParam.String("Parameters that the scheme declares")
    parameter_values = VectorParam.Int64("The value of each")
    threat_model = Param.String("spectre, bypass or futuristic")
    transmitters = Param.String("loads or memory")
    scope = Param.String("kernel or all")

    isv_entries = Param.Unsigned("ISV cache entries")
    isv_ways = Param.Unsigned("ISV cache ways")
    isv_entry_reach = Param.Unsigned("Bytes of code that an ISV entry covers")
    isv_granule = Param.Unsigned("Bytes of code for each bit of an ISV entry")
    dsv_entries = Param.Unsigned("DSV cache entries")
    dsv_ways = Param.Unsigned("DSV cache ways")
    dsv_entry_pages = Param.Unsigned("Pages that a DSV entry covers")
    refill_slots = Param.Unsigned("Refills in flight")
    ideal_caches = Param.Bool("Unbounded view caches that fill in no time")
    invalidate_cycles = Param.Cycles("Round trip of an invalidation broadcast")

    enhanced_ibrs = Param.Bool("IBRS separates privileges, and does not stop prediction")
    tagged_tlbs = Param.Bool("A write to CR3 may keep the TLBs' entries")
    cr3_cycles = Param.Unsigned("For a write to CR3, or 0 for gem5's own time")
    verw_cycles = Param.Unsigned("Likewise, for verw")
    lfence_cycles = Param.Unsigned("Likewise, for lfence")
    ibpb_cycles = Param.Unsigned("Likewise, for a write to IA32_PRED_CMD")
    spec_ctrl_cycles = Param.Unsigned("Likewise, for a write to IA32_SPEC_CTRL")

    def unproxyParams(self) -> None:
        """By now the CPU is connected: to a classic cache, a Ruby sequencer or a bus."""
        if self.l1d is NULL:
            below = self.get_parent().dcache_port.peer.simobj
            if "dcache" in below._params:
                self.l1d = below.dcache
            elif isinstance(below, BaseCache):
                self.l1d = below
        super().unproxyParams()


class PerspectiveTLB(X86TLB):
    """An x86 TLB that can keep the entries of several address spaces."""

    type = "PerspectiveTLB"
    cxx_class = "gem5::PerspectiveTLB"
    cxx_header = "gem5-ext/tlb.hh"


class PerspectiveTargetPredictor(SimpleIndirectPredictor):
    """An indirect predictor that obeys IBPB and IBRS."""

    type = "PerspectiveTargetPredictor"
    cxx_class = "gem5::PerspectiveTargetPredictor"
    cxx_header = "gem5-ext/target_predictor.hh"


class PerspectiveMMU(X86MMU):
    """An x86 MMU that has Perspective's MSRs and, on an O3 CPU, holds accesses."""

    type = "PerspectiveMMU"
    cxx_class = "gem5::PerspectiveMMU"
    cxx_header = "gem5-ext/mmu.hh"

    unit = Param.PerspectiveUnit("This core's view hardware")
    itb = PerspectiveTLB(entry_type="instruction")
    dtb = PerspectiveTLB(entry_type="data")

    def connectWalkerPorts(self, iport: Any, dport: Any) -> None:
        """Refills go where the data TLB's walks go."""
        if not hasattr(type(dport), "__getitem__"):  # no vector port, but a walker's cache
            self.walks = NoncoherentXBar(
                width=64, frontend_latency=0, forward_latency=0, response_latency=0
            )
            self.walks.mem_side_ports = dport
            dport = self.walks.cpu_side_ports
        super().connectWalkerPorts(iport, dport)
        self.unit.port = dport


class PerspectiveApic(X86LocalApic):
    """A local APIC that loses no wake-up as its core halts."""

    type = "PerspectiveApic"
    cxx_class = "gem5::PerspectiveApic"
    cxx_header = "gem5-ext/apic.hh"


class PerspectivePayload(SimObject):
    """Copies a file into guest memory when simulation starts."""

    type = "PerspectivePayload"
    cxx_class = "gem5::PerspectivePayload"
    cxx_header = "gem5-ext/payload.hh"

    system = Param.System(Parent.any, "The system whose memory is written")
    file = Param.String("The file to copy")
    address = Param.Addr("Its physical address")


class PerspectiveDisk(BasicPioDevice):
    """A file as a window of physical memory, which the guest can only read."""

    type = "PerspectiveDisk"
    cxx_class = "gem5::PerspectiveDisk"
    cxx_header = "gem5-ext/disk.hh"

    file = Param.String("The disk's contents")
    size = Param.Addr("The window's, in bytes")
    pio_latency = "1ns"


class PerspectiveSnapshot(StubWorkload):
    """In place of a kernel to boot: a guest that QEMU has run so far."""

    type = "PerspectiveSnapshot"
    cxx_class = "gem5::PerspectiveSnapshot"
    cxx_header = "gem5-ext/snapshot.hh"
    cxx_exports = [  # noqa: RUF012
        PyBindMethod(name) for name in ("loadCpu", "loadApic", "loadSerialPort")
    ]

    ram = Param.String("A file with the guest's memory")
