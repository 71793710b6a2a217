"""The system calls in a log of strace."""

import re
from pathlib import Path

from isvgen import syscalls
from isvgen.errors import IsvError
from isvgen.textfile import read_log

MAX_BYTES = 64 << 30
CALL = re.compile(
    r"""^[ \t]*+
    (?: (?: \[ [^\]\n]{0,64} \]         # [pid N], a call's number or address
          | [\d:.]++ (?:<[^\n]{0,64}?>)?  # a pid with its name, or a time
          | \(\+ [ \d.]++ \)            # the time since the last call
        ) [ \t]*+ ){0,8}
    (?: (\w++) \( | <\.\.\.\ (\w++)\ resumed
      | (?<=[ \t]) ([a-z]\w*+) [ \t]*+ $  # a row of the summary
    )""",
    re.MULTILINE | re.VERBOSE,
)


def read_strace(path: Path) -> frozenset[str]:
    """With any of strace's columns, or its summary alone. Other lines are passed over."""
    found: set[str] = set()
    for chunk in read_log(path, MAX_BYTES):
        names = {"".join(groups).lower() for groups in set(CALL.findall(chunk))}
        found |= names & syscalls.NUMBERS.keys()
    if not found:
        raise IsvError(f"{path} has no system calls: it is empty, or no log of strace")
    return frozenset(found)
