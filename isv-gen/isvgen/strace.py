"""The system calls in a log of strace."""

import re
from collections.abc import Iterable
from pathlib import Path

from isvgen import syscalls
from isvgen.errors import IsvError
from isvgen.mistaken import LOOKED_AT, what_it_is
from isvgen.textfile import TERMINAL_CODE, read_log

MAX_BYTES = 64 << 30
CALL = re.compile(
    r"""^(?: [ \t]*+ | [^\n"]*? (?=\[pid\ ) )  # after what another process wrote to the terminal
    (?: (?: \[pid\ ++\d++ <[^\n>]{0,64}> \]    # a pid with its name, which may have a ]
          | \[ [^\]\n]{0,256} \]               # [pid N], SELinux's context, a number or an address
          | [\d:.]++ (?:<[^\n]{0,64}?>)?       # a pid with its name, or a time
          | \(\+ [ \d.]++ \)                   # the time since the last call
        ) [ \t]*+ ){0,8}
    (?: (\w++) \( | <\.\.\.\ (\w++)\ resumed )""",
    re.MULTILINE | re.VERBOSE,
)
# The summary has its columns in any order, and a spreadsheet may have saved it.
GAP = r'[ \t,;|"]'
HEADER = re.compile(
    r'^(?=[-a-z%/ \t,;|"]*+$).*\bsyscall\b.*'
    r"|syscall[-a-z%/ \t]{0,200}+\n\s*+-----",  # after the program's last, unended line
    re.MULTILINE | re.IGNORECASE,
)
FIGURES = rf"(?:{GAP}|[\d.%])*+"
ROW = re.compile(rf"^{FIGURES}([a-z_]\w*+){FIGURES}$", re.MULTILINE | re.IGNORECASE)
BY_NUMBER = re.compile(r"syscall_(0x[\da-f]{1,8}|[1-9]\d{0,8})")  # newer than that strace
OLDER_NAMES = {"pread": "pread64", "pwrite": "pwrite64"}
NEVER_COUNTED = frozenset({"exit", "exit_group"})  # a summary counts a call when it returns


def _calls(words: Iterable[str]) -> set[str]:
    names = {OLDER_NAMES.get(word, word) for word in map(str.lower, words)}
    numbers = {int(found[1], 0) for found in map(BY_NUMBER.fullmatch, names) if found}
    names |= {syscalls.NAMES[number] for number in numbers & syscalls.NAMES.keys()}
    return names & syscalls.NUMBERS.keys()


def read_strace(path: Path) -> frozenset[str]:
    """With any of strace's columns, or its summary alone. Other lines are passed over."""
    found, in_summary, start = set[str](), False, ""
    for coloured in read_log(path, MAX_BYTES):
        start = start or coloured[:LOOKED_AT]
        chunk = TERMINAL_CODE.sub("", coloured)
        found |= _calls("".join(groups) for groups in set(CALL.findall(chunk)))
        # Before the summary, a word and a number are the traced program's own output.
        header = None if in_summary or "syscall" not in chunk.lower() else HEADER.search(chunk)
        in_summary = in_summary or bool(header) or not found
        if in_summary and (counted := _calls(ROW.findall(chunk, header.end() if header else 0))):
            found |= counted | NEVER_COUNTED
    if not found:
        raise IsvError(
            f"{path} has no system calls: it is empty, or no log of strace{what_it_is(start)}"
        )
    return frozenset(found)
