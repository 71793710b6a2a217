# SPDX-License-Identifier: BSD-3-Clause
from m5.objects.ClockedObject import ClockedObject
from m5.objects.Workload import StubWorkload
from m5.objects.X86MMU import X86MMU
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

    scheme = Param.String("unsafe", "A policy that hw/schemes/ or the library registers")
    library = Param.String("", "A shared library with a user's policy")
    parameter_names = VectorParam.String([], "Parameters that the scheme declares")
    parameter_values = VectorParam.Int64([], "The value of each")
    threat_model = Param.String("spectre", "spectre, bypass or futuristic")
    transmitters = Param.String("loads", "loads or memory")
    scope = Param.String("kernel", "kernel or all")

    isv_entries = Param.Unsigned(128, "ISV cache entries")
    isv_ways = Param.Unsigned(4, "ISV cache ways")
    isv_entry_reach = Param.Unsigned(64, "Bytes of code that an ISV entry covers")
    isv_granule = Param.Unsigned(1, "Bytes of code for each bit of an ISV entry")
    dsv_entries = Param.Unsigned(128, "DSV cache entries")
    dsv_ways = Param.Unsigned(4, "DSV cache ways")
    dsv_entry_pages = Param.Unsigned(1, "Pages that a DSV entry covers")
    refill_slots = Param.Unsigned(4, "Refills in flight")
    ideal_caches = Param.Bool(False, "Unbounded view caches that fill in no time")
    invalidate_cycles = Param.Cycles(20, "Round trip of an invalidation broadcast")


class PerspectiveMMU(X86MMU):
    """An x86 MMU that has Perspective's MSRs and, on an O3 CPU, holds accesses."""

    type = "PerspectiveMMU"
    cxx_class = "gem5::PerspectiveMMU"
    cxx_header = "gem5-ext/mmu.hh"

    unit = Param.PerspectiveUnit("This core's view hardware")
    l1d = Param.SimObject(NULL, "Its classic or Ruby L1D, for a scheme that asks about hits")


class PerspectivePayload(SimObject):
    """Copies a file into guest memory when simulation starts."""

    type = "PerspectivePayload"
    cxx_class = "gem5::PerspectivePayload"
    cxx_header = "gem5-ext/payload.hh"

    system = Param.System(Parent.any, "The system whose memory is written")
    file = Param.String("The file to copy")
    address = Param.Addr("Its physical address")


class PerspectiveSnapshot(StubWorkload):
    """In place of a kernel to boot: a guest that QEMU has run so far."""

    type = "PerspectiveSnapshot"
    cxx_class = "gem5::PerspectiveSnapshot"
    cxx_header = "gem5-ext/snapshot.hh"
    cxx_exports = [  # noqa: RUF012
        PyBindMethod(name) for name in ("loadCpu", "loadApic", "loadSerialPort")
    ]

    ram = Param.String("A file with the guest's memory")
