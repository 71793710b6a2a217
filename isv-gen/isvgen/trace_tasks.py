"""Choosing the events of some tasks from a trace whose lines come in any order."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from isvgen.errors import IsvError

COLUMNS = (
    re.compile(
        r"(?P<name>.{1,16})-(?P<pid>\d+) +(?:\( *(?P<tgid>[\d-]+)\) +)?"
        r"(?:\[\d+\]|\d+[A-Za-z.]\S* +\d)"
    ),
    re.compile(r"(?:[\d.]+(?: us)? *\| *)*(?:\d+\) +)?(?P<name>.{1,16})-(?P<pid>\d+) +\|"),
)
CUTS = (7, 8, 15)  # some columns cut a task's name off there
NAMELESS = "<...>"  # ftrace had forgotten the name


class Tasks:
    """A name or an id chooses a task. If that leads a process, it also chooses its threads."""

    def __init__(self, wanted: Collection[str], path: Path) -> None:
        self._wanted, self._path = wanted, path
        self._matched: set[str] = set()
        self._chosen: set[str] = set()  # ids
        self._functions: set[str] = set()
        self._process_of: dict[str, str] = {}
        # By id, of those that another line may yet show to be chosen.
        self._undecided: dict[str, set[str]] = defaultdict(set)
        self._others: dict[str, str] = {}

    def add(self, line: str, functions: Iterable[str]) -> None:
        task = COLUMNS[0].match(line) or COLUMNS[1].match(line)
        if not task:
            raise IsvError(
                f"{self._path} does not say which task ran {line[-60:]!r}; set funcgraph-proc"
            )
        name, pid, tgid = task["name"].strip(), task["pid"], task.groupdict().get("tgid")
        if tgid and tgid.isdigit():
            self._process_of[pid] = tgid
        if matched := {
            each
            for each in self._wanted
            if each in (name, pid, tgid) or (len(name) in CUTS and each.startswith(name))
        }:
            self._matched |= matched
            self._chosen.add(pid)
            self._functions.update(functions)
        else:
            self._others[pid] = name
            if name == NAMELESS or tgid not in (None, pid):
                self._undecided[pid].update(functions)

    def functions(self) -> set[str]:
        if absent := [each for each in self._wanted if each not in self._matched]:
            raise IsvError(f"{self._path} has no function calls of {', '.join(absent)}")
        chosen = {*self._chosen, *self._wanted}
        joined = (
            functions
            for pid, functions in self._undecided.items()
            if pid in chosen or self._process_of.get(pid) in chosen
        )
        return self._functions.union(*joined)

    def possible_threads(self) -> list[str]:
        """The tasks that were left out, though the trace does not say whose they are."""
        known = {"0", *self._chosen, *self._process_of}
        return sorted(f"{name}-{pid}" for pid, name in self._others.items() if pid not in known)
