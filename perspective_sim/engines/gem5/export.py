"""A trial as files for a gem5 script of the user's own. gem5-ext/stdlib/exported.py reads them."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from perspective_sim.build import tools
from perspective_sim.config.machine import LEAST_MEMORY_MB
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.gem5 import script
from perspective_sim.engines.gem5.binary import source_fingerprint
from perspective_sim.guest import markers
from perspective_sim.guest.job import COMMON_OPTIONS, PAYLOAD_ADDRESS

LIBRARY, VIEW = "policy.so", "view.blob"
RELEASES = ["24.0", "24.1", "25.0", "25.1"]
# The end of each resource's id, its category and what it is, by the name of its file.
RESOURCES = {
    "vmlinux": ("kernel", "kernel", "The scheme's Linux kernel"),
    "initramfs.cpio": ("initramfs", "file", "The guest's first file system"),
    "job.bin": ("job", "file", "The container's image, its view and its command"),
    VIEW: ("view", "file", "The container's ISV, as the kernel takes it"),
}


def _disk_name(number: int) -> str:
    return f"disk-{number}.ext4"


def _guest(trial: Trial) -> dict[str, Any]:
    unit = script.unit_parameters(trial) or {}
    return {
        "extension": source_fingerprint(),
        "scheme": unit | {"library": LIBRARY if trial.library else ""},
        "options": [*COMMON_OPTIONS, *trial.guest.options],
        "disks": [
            asdict(window) | {"file": _disk_name(number)}
            for number, window in enumerate(trial.guest.windows)
        ],
        "kernel_hz": trial.guest.hz,
        "job_address": PAYLOAD_ADDRESS,
        "least_memory_mb": LEAST_MEMORY_MB,
        "markers": {"ready": markers.READY, "done": markers.DONE},
    }


def _resource(file: Path, prefix: str, home: Path) -> dict[str, Any]:
    name, category, description = RESOURCES[file.name]
    with file.open("rb") as opened:
        md5 = hashlib.file_digest(opened, "md5").hexdigest()
    return {
        "id": f"{prefix}-{name}",
        "category": category,
        "description": description,
        "architecture": "X86",
        "resource_version": "1.0.0",
        "gem5_versions": RELEASES,
        "url": f"file://{home.absolute() / file.name}",  # gem5 does not decode an escape
        "md5sum": md5,
        "size": file.stat().st_size,
        "is_zipped": False,
    }


def write(trial: Trial, view: bytes | None, prefix: str, folder: Path, home: Path) -> list[str]:
    """The files in `folder` will be used from `home`. Gives the ids of the resources."""
    guest = trial.guest
    shutil.copyfile(guest.kernel.vmlinux, folder / "vmlinux")
    shutil.copyfile(guest.initramfs, folder / "initramfs.cpio")
    shutil.copyfile(guest.payload, folder / "job.bin")
    for number, disk in enumerate(guest.disks):
        tools.run("cp", "--sparse=always", disk.file, folder / _disk_name(number))
    if trial.library:
        shutil.copyfile(trial.library, folder / LIBRARY)
    if view:
        (folder / VIEW).write_bytes(view)

    files = (folder / name for name in RESOURCES if view or name != VIEW)
    resources = [_resource(file, prefix, home) for file in files]
    (folder / "resources.json").write_text(json.dumps(resources, indent=2) + "\n")
    (folder / "guest.json").write_text(json.dumps(_guest(trial), indent=2) + "\n")
    return [resource["id"] for resource in resources]
