"""The list of commands in `perspective --help`, by the job that a user has come to do."""

import argparse
import shutil
import textwrap
from collections.abc import Mapping

JOBS = {
    "start here": ("demo", "schemes", "doctor"),
    "measure what a defence costs": ("run", "sweep", "report", "profile", "reproduce"),
    "test what it stops": ("leak-test", "leak-fuzz", "check"),
    "make and audit a container's view": ("isv", "audit", "gadget-study"),
    "work on a defence": ("guest", "export", "link-order", "slab-study", "cacti"),
    "keep house": ("cache", "completion"),
}
FOR_THE_REST = "work on a defence"
NAME_WIDTH = 16


def of(parsers: Mapping[str, argparse.ArgumentParser]) -> str:
    jobs = {job: list(names) for job, names in JOBS.items()}
    jobs[FOR_THE_REST] += [n for n in parsers if not any(n in names for names in JOBS.values())]
    width = max(shutil.get_terminal_size().columns - 2, 3 * NAME_WIDTH)

    def entry(name: str) -> str:
        return textwrap.fill(
            parsers[name].description or "",
            width,
            initial_indent=f"  {name} ".ljust(NAME_WIDTH),
            subsequent_indent=" " * NAME_WIDTH,
        )

    return "\n\n".join("\n".join([f"{job}:", *map(entry, names)]) for job, names in jobs.items())
