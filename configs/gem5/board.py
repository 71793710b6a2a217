"""The whole simulated PC, with a snapshot of the guest in it."""

from typing import Any

import m5
from gem5.components.boards.x86_board import X86Board
from gem5.components.memory.simple import SingleChannelSimpleMemory
from gem5.components.perspective.disks import add_disks
from m5.objects import PerspectivePayload, PerspectiveSnapshot, Root

from classic_caches import ClassicCaches
from cores import make_processor, view_units


def _caches(spec: dict[str, Any]) -> Any:
    if spec["machine"]["memory"]["caches"] == "classic":
        return ClassicCaches(spec["machine"])
    from ruby_caches import RubyCaches  # a binary with another protocol cannot import it

    return RubyCaches(spec["machine"])


def _make_board(spec: dict[str, Any]) -> Any:
    machine, caches = spec["machine"], _caches(spec)
    on_chip_ns = caches._cycles_around_memory * 1000 / machine["core"]["clock_mhz"]
    board = X86Board(
        clk_freq=f"{machine['core']['clock_mhz']}MHz",
        processor=make_processor(spec),
        memory=SingleChannelSimpleMemory(
            latency=f"{max(0, machine['memory']['latency_ns'] - on_chip_ns)}ns",
            latency_var="0ns",
            bandwidth="25.6GiB/s",
            size=f"{machine['memory']['size_mb']}MiB",
        ),
        cache_hierarchy=caches,
    )
    board._set_fullsystem(True)
    board.exit_on_work_items = True
    board.workload = PerspectiveSnapshot(ram=spec["snapshot"]["ram"])
    add_disks(board, spec["disks"])
    if spec["payload"] is not None:
        board.payload = PerspectivePayload(**spec["payload"])
    return board


def _load(board: Any, snapshot: dict[str, Any]) -> None:
    if snapshot["cached"] and (units := view_units(board)):
        units[0].preload(snapshot["cached"])
        m5.simulate()  # while the CPUs are still halted
    for index, cpu in enumerate(snapshot["cpus"]):
        board.workload.loadCpu(index, cpu["registers"])
        if cpu["apic"]:
            board.workload.loadApic(index, cpu["apic"], cpu["requested"])
    for unit, cpu in zip(view_units(board), snapshot["cpus"], strict=False):
        for register, value in cpu["view_registers"]:
            unit.writeRegister(register, value)
    if snapshot["serial_port"]:
        devices = (board.pc.com_1.getCCObject(), board.pc.south_bridge.io_apic.getCCObject())
        board.workload.loadSerialPort(*devices, snapshot["serial_port"])


def start_board(spec: dict[str, Any]) -> Any:
    """Ready to simulate."""
    board = _make_board(spec)
    if board._pre_instantiate() is None:  # v24.0 leaves the root to its caller
        Root(full_system=True, board=board)
    for core in board.get_processor().get_cores():
        # On QEMU, the APIC's timer counts at the rate of the time-stamp counter.
        core.get_simobject().interrupts[0].clk_domain.clk_divider = 1
    m5.instantiate(spec["restore"])
    if spec["restore"] is None:
        _load(board, spec["snapshot"])
    return board
