"""One run of a script of configs/gem5/."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from perspective_sim.engines.engine import Measurement, Trial, read_output
from perspective_sim.engines.gem5.binary import ENVIRONMENT, SCRIPTS, Gem5Binary
from perspective_sim.engines.supervisor import Watch, started
from perspective_sim.guest import markers
from perspective_sim.guest.console import Console, read_log

# gem5 names the terminal's file after the SimObject.
TERMINAL_FILE = "board.pc.com_1.device"
USUAL_SETTINGS: dict[str, Any] = {
    "control_markers": markers.BOOTED,
    "done_marker": markers.DONE,
    "stock_apic": False,
    "disks": [],
    **dict.fromkeys(("scheme", "markers", "window", "payload", "restore", "checkpoint")),
}


def unit_parameters(trial: Trial) -> dict[str, Any] | None:
    """Those of gem5-ext's PerspectiveUnit, unless the trial's cores have none."""
    if trial.policy is None:
        return None
    return {
        "scheme": trial.policy,
        "library": str(trial.library or ""),
        "parameter_names": list(trial.machine.parameters),
        "parameter_values": list(trial.machine.parameters.values()),
        **trial.machine.mitigations.model_dump(),
        **trial.machine.hardware.model_dump(),
    }


def run(
    binary: Gem5Binary,
    script: str,
    settings: Mapping[str, Any],
    out: Path,
    watch: Watch,
    doing: str,
) -> Console:
    """The script's first lines say what its settings mean."""
    console = Console.begun(out)
    spec = {**USUAL_SETTINGS, **settings}
    (out / "spec.json").write_text(json.dumps(spec, default=str, indent=2))
    for stale in (TERMINAL_FILE, "progress.txt", "measurement.json"):
        (out / stale).unlink(missing_ok=True)
    (out / TERMINAL_FILE).symlink_to(console.path.name)
    command = [binary.path, f"--outdir={out}", "--listener-mode=off"]
    with started(
        "gem5",
        [str(word) for word in (*command, SCRIPTS / script, out / "spec.json")],
        console,
        out / "gem5.log",
        watch,
        env=ENVIRONMENT,
        status=lambda: f"{doing}: {read_log(out / 'progress.txt')}",
    ) as gem5:
        gem5.finish()
    return console


def measurement_in(folder: Path) -> Measurement:
    return read_output(Measurement, (folder / "measurement.json").read_text())
