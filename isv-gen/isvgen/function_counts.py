"""Tables of how often each function ran: ftrace's trace_stat, funccount's and bpftrace's."""

import re

CUT_OFF = "*"  # ends a name of which only the start is known
WIDTH = 30  # trace_stat cuts names off there
HEADER = re.compile(
    r"(?=.*\b(?:func|function|symbol)s?\b)(?=.*\b(?:hit|count|call)s?\b)[\w\s,;|\"^#]*",
    re.IGNORECASE,
)
BPFTRACE = re.compile(r"@\w*\[(?:\w+:)*([A-Za-z_][\w.$]*)\]: (\d+)")
SEPARATORS = re.compile(r"[\s,;|\"']+|\bb'|\[[\w-]+\]")  # with a module, and Python's bytes
NAME = re.compile(r"[A-Za-z_][\w.$]*")
NUMBER = re.compile(r"[\d.]+|us|ffff[\da-f]{12}")  # or its unit, or an address


class Counts:
    """Takes lines in any order."""

    def __init__(self) -> None:
        self.functions: set[str] = set()
        self.is_table = False  # and not just some lines of a word and a number

    def take(self, line: str) -> bool:
        if row := BPFTRACE.fullmatch(line):
            self.is_table = True
            self.functions.update([row[1]] if int(row[2]) else [])
            return True
        words = [word for word in SEPARATORS.split(line) if word]
        counts = [int(word) for word in words if word.isascii() and word.isdigit()]
        names = [word for word in words if not NUMBER.fullmatch(word)]
        if counts and len(names) == 1 and NAME.fullmatch(name := names[0]):
            if any(counts):
                self.functions.add(name + CUT_OFF if len(name) == WIDTH else name)
            return True
        if not counts and HEADER.fullmatch(line):
            self.is_table = True
            return True
        return False
