"""A snapshot's CPUs and devices, in the terms of gem5-ext/snapshot.cc."""

from typing import Any

from perspective_sim.config.machine import LINE_BYTES, Machine
from perspective_sim.engines.qemu import devices
from perspective_sim.engines.qemu.devices import Fields
from perspective_sim.engines.qemu.snapshot import Snapshot

SEGMENTS = {
    **{name: f"segs.{i}" for i, name in enumerate(("es", "cs", "ss", "ds", "fs", "gs"))},
    **{name: name for name in ("ldt", "tr", "gdt", "idt")},
}
SAME_NAMES = ("efer", "star", "lstar", "cstar", "fmask", "kernelgsbase", "pat", "tsc_aux", "mxcsr")
# Our name, and QEMU's.
CPU = {
    "rip": "eip",
    "rflags": "eflags",
    **{name: name for name in SAME_NAMES},
    **{f"r{i}": f"regs.{i}" for i in range(16)},
    **{f"cr{i}": f"cr[{i}]" for i in (0, 2, 3, 4)},
    **{
        f"{ours}.{part}": f"{theirs}.{part}"
        for ours, theirs in SEGMENTS.items()
        for part in ("selector", "base", "limit", "flags")
    },
    "x87.control": "fpuc",
    "x87.status": "fpus_vmstate",
    "x87.valid": "fptag_vmstate",
    **{f"x87.{i}.mantissa": f"fpregs.{i}.tmp.tmp_mant" for i in range(8)},
    **{f"x87.{i}.exponent": f"fpregs.{i}.tmp.tmp_exp" for i in range(8)},
    **{f"xmm{i}.low": f"xmm_regs[0].{i}._q_ZMMReg[0]" for i in range(16)},
    **{f"xmm{i}.high": f"xmm_regs[0].{i}._q_ZMMReg[1]" for i in range(16)},
}
NO_TIMER = (1 << 64) - 1
SERIAL_PIN = 4


def _apic(apic: Fields, now: int) -> dict[str, int]:
    running = apic["timer_expiry"] != NO_TIMER and apic["initial_count"] != 0
    counts_left = max((apic["timer_expiry"] - now) >> apic["count_shift"], 1)
    return {
        "task_priority": apic["tpr"],
        "logical_destination": apic["log_dest"] << 24,
        "destination_format": apic["dest_mode"] << 28,
        "spurious_vector": apic["spurious_vec"],
        "command_high": apic["icr.1"],
        "timer": apic["lvt.0"],
        "timer_divider": apic["divide_conf"],
        "timer_count": counts_left if running else 0,
        "timer_period": apic["initial_count"],
    }


def of(snapshot: Snapshot, machine: Machine) -> dict[str, Any]:
    """For configs/gem5/board.py."""

    def each(name: str) -> list[Fields]:
        return devices.read(snapshot.devices, name)

    [timer], [io_apic], [serial] = each("timer"), each("ioapic"), each("serial")
    now = timer["qemu_icount_bias"] + timer["qemu_icount"]
    cpus = [
        {
            "registers": {ours: cpu.state[f"env.{theirs}"] for ours, theirs in CPU.items()}
            | {"tsc": (now + cpu.state["env.tsc_offset"]) % (1 << 64), "halted": common["halted"]},
            "apic": _apic(apic, now),
            "requested": [v for v in range(256) if apic[f"irr.{v // 32}"] >> v % 32 & 1],
            "view_registers": list(cpu.registers.items()),
        }
        for cpu, common, apic in zip(snapshot.cpus(), each("cpu_common"), each("apic"), strict=True)
    ]
    port = {
        "route": io_apic[f"ioredtbl.{SERIAL_PIN}"],
        "interrupt_enable": serial["state.ier"],
        "line_control": serial["state.lcr"],
    }
    in_ram = [line for line in snapshot.lines if line < machine.memory.size_mb << 20]
    in_l2 = in_ram[-machine.core.count * machine.l2.size_kb * 1024 // LINE_BYTES :]
    return {"ram": snapshot.ram, "cpus": cpus, "serial_port": port, "cached": in_l2}
