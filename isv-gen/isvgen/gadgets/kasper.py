"""Kasper's console logs, its text reports, and its database as `mongoexport` writes it."""

import re
from collections.abc import Callable, Iterator

from pydantic import BaseModel, Field

from isvgen import syscalls
from isvgen.gadgets.gadget import Gadget
from isvgen.gadgets.line_format import LineFormat

KINDS = {"CC": "cache", "CACHE": "cache", "PC": "port", "PORT": "port"}
UNCONTROLLED = "KASAN"  # such a report is of an access that nobody controls
LOG_START = re.compile(r"\*\*\* (\w+) report with .{0,200}in_spec = (\w+)", re.IGNORECASE)
LOG_SITE = re.compile(r"BUG: KASAN: [\w -]{1,60}? in ([^\s(]+)", re.IGNORECASE)
LOG_END = re.compile(r"\^ +END (?:REPORT|RESTART)", re.IGNORECASE)
REPORT_START = re.compile(r"== Covert channel \d+: (\w+)", re.IGNORECASE)
REPORT_SITE = re.compile(r"== Function Offset:(.*)", re.IGNORECASE)
BACKTRACE_START = re.compile(r"Call ?Trace:|^== (?:\[|Checkpoint Function Offset:)", re.IGNORECASE)
TAINT = re.compile(r"= (?:\(tainted syscall |attacker_|secret_)", re.IGNORECASE)
# Its fuzzer writes to the same log: of itself, and each program that it runs.
FUZZER = re.compile(r"^SYZKALLER_LOG_FILE: |proc\.executeRaw: .{0,60}Kasper", re.IGNORECASE)
PROGRAM_START = re.compile(r"\bexecuting program \d", re.IGNORECASE)
PROGRAM_CALL = re.compile(r"(\w++)\(\)|(?:r\d+ = )?[\w$]++\((?!\) ).*\)")
FRAME = re.compile(
    r"\(inlined by\) |(?!.*[;,\t])(?:\? )?[\w.$]++(?:\+0x| \(\S+:\S+\))|</?[A-Z]+>$", re.IGNORECASE
)


def _kind(word: str) -> str | None:
    """None if it is no gadget. A kind that we do not know counts as one."""
    return (
        None if word.upper() == UNCONTROLLED else KINDS.get(word.upper(), word.upper() or "gadget")
    )


def _is_call_of_a_program(line: str) -> bool:
    """In a list of names too, a function may have an empty pair of brackets."""
    call = PROGRAM_CALL.fullmatch(line)
    return call is not None and (call[1] is None or call[1] in syscalls.NUMBERS)


class Text(LineFormat):
    """A console log, or text reports. In those the site is a symbol, or a line "NAME (FILE:LINE)"
    for each frame, from the innermost."""

    def __init__(self, found: Callable[[Gadget], None]) -> None:
        super().__init__(found)
        self._awaits_site = False
        self._kind: str | None = None
        self._frames: list[str] | None = None
        self._in_backtrace = False
        self._in_program = False

    def take(self, line: str) -> bool:
        if self._frames is not None:
            if FRAME.match(line) or not (self._frames or line.startswith("==")):
                self._frames.append(line)
                return True
            self.end()
        if start := LOG_START.search(line):
            self._start(None if start[2].lower() in ("false", "0") else _kind(start[1]))
        elif start := REPORT_START.match(line):
            self._start(_kind(start[1]))
        elif site := LOG_SITE.search(line):
            if not self._awaits_site:
                self.found(Gadget(f"report at {site[1]}, of a kind that it does not give", ()))
            self._frames = [site[1]]
            self.end()
        elif site := REPORT_SITE.match(line):
            self._kind = self._kind if self._awaits_site else "gadget"
            self._frames = list(filter(None, [site[1].strip()]))
        elif LOG_END.search(line):
            self._in_backtrace = False
        elif BACKTRACE_START.search(line):
            self._in_backtrace = True
        elif not self._take_fuzzers(line):
            return self._in_backtrace and bool(FRAME.match(line) or TAINT.match(line))
        return True

    def _take_fuzzers(self, line: str) -> bool:
        if FUZZER.search(line):
            self.was_seen = True
        elif PROGRAM_START.search(line):
            self._in_program = True
        elif not (self._in_program and _is_call_of_a_program(line)):
            self._in_program &= line.startswith("[")  # the kernel may print in the middle of one
            return False
        return True

    def _start(self, kind: str | None) -> None:
        self.end()
        self._kind = kind
        self._awaits_site = self._in_backtrace = self.was_seen = True

    def end(self) -> None:
        if self._kind and self._frames:
            self.was_seen = True
            self.found(Gadget.named(f"{self._kind} at {' in '.join(self._frames)}", self._frames))
        elif self._kind:
            self.found(Gadget(f"{self._kind} report that was cut off", ()))
        self._kind, self._frames, self._awaits_site = None, None, False


class _Key(BaseModel):
    report_type: str = ""


class Document(_Key):
    """Of the collection `reports`, or of `line_infos`, which has the frames of each site."""

    key: _Key | str = Field(default=_Key(), alias="_id")
    func_offset: str | None = None
    line_info: list[list[object]] | str | None = None


def from_database(documents: list[Document]) -> Iterator[Gadget]:
    frames = {
        each.key: [str(frame[0]) for frame in each.line_info if frame]
        for each in documents
        if isinstance(each.key, str) and isinstance(each.line_info, list)
    }
    for each in documents:
        kind = each.report_type or (each.key.report_type if isinstance(each.key, _Key) else "")
        if (site := each.func_offset) is not None and _kind(kind):
            yield Gadget.named(f"{_kind(kind)} at {site}", frames.get(site) or [site])
