"""Puts the sources and configuration that the package needs in its wheel: see paths.py."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SHARED = (
    "configs",
    "debian-root",
    "debian-root.lock",
    "gem5-ext",
    "hw",
    "linux-patches",
    "qemu-ext",
    "system-packages.txt",
    "workloads",
)


class ShareHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":  # which uses the checkout's own
            build_data["force_include"] |= {n: f"perspective_sim/share/{n}" for n in SHARED}
