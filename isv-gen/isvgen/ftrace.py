"""The functions in the text of ftrace's `function` and `function_graph` tracers, or of
`trace-cmd report`. Lines of any other kind are passed over."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from isvgen.errors import IsvError, LostEventsError
from isvgen.textfile import read_log

MAX_BYTES = 256 << 30
MAX_FUNCTIONS = 500_000
MAX_LINE = 1024  # an event of these tracers is far shorter
TRACE_DAT = "\x17\x08\x44tracing"
SHORTEST_CUT = 7  # some columns cut a task's name off there

# A name, with the offset, module and address that options add.
SYMBOL = r"([A-Za-z_][\w.$]*+)(?:\+0x\w++(?:/0x\w++)?)?(?: \[[\w-]++\])?(?: <[\da-f]++>)?"
ARGUMENTS = r"(?:\([^\n]*\))"
TIME = r"(?:[\s\]]\d[\d.]*+(?:us.?)?|ms\)): ++(?:function: ++)?"
CALLER = rf" <--? ?(?:{SYMBOL}|\S++)"
EVENTS = (
    re.compile(rf"{TIME}{SYMBOL}{ARGUMENTS}?(?:{CALLER})?$"),
    re.compile(rf"(?:^|[|)]) *+{SYMBOL}{ARGUMENTS}(?: \{{|;)(?: /\*.*\*/)?$"),
    re.compile(rf"(?:^|[|)]) *+\}} /\* (?!ret\b){SYMBOL}(?: [^*]*)? \*/$"),
    re.compile(rf"^{SYMBOL}{ARGUMENTS}?{CALLER}$"),
)
NAME_ALONE = re.compile(SYMBOL)
TASKS = (
    re.compile(r"(.{1,16})-(\d+) +(?:\( *[\d-]+\) +)?(?:\[\d+\]|\d+[A-Za-z.]\S* +\d)"),
    re.compile(r"(?:[\d.]+(?: us)? *\| *)*(?:\d+\) +)?(.{1,16})-(\d+) +\|"),
)
LOSS = re.compile(r"CPU:\s*\d+ \[(?:LOST|\d*\s*EVENTS DROPPED)|#+ CPU \d+ buffer started")
KEPT_OF_WRITTEN = re.compile(r"#\s*(?:entries-in-buffer/entries-written: |latency: .*#)(\d+)/(\d+)")
# Without the fractions of their times, most lines repeat, and need no second look.
FRACTION = re.compile(r"\.\d{3,9}(?=[: ])")


@dataclass(frozen=True)
class Trace:
    functions: frozenset[str]
    losses: tuple[str, ...]  # some of the lines that say that events are missing


def _distinct_lines(path: Path) -> Iterator[str]:
    for chunk in read_log(path, MAX_BYTES):
        if chunk.startswith(TRACE_DAT):
            raise IsvError(f"{path} is a binary trace; import the text of `trace-cmd report`")
        lines = set(FRACTION.sub(".0", chunk).split("\n"))
        yield from (line.strip() for line in lines if len(line) <= MAX_LINE)


def _tells_of_loss(line: str) -> bool:
    counts = KEPT_OF_WRITTEN.match(line)
    return bool(LOSS.match(line) or (counts and int(counts[1]) < int(counts[2])))


def _event(line: str) -> re.Match[str] | None:
    for pattern in EVENTS[1:3] if line.endswith(("{", ";", "/", "}")) else EVENTS[::3]:
        if found := pattern.search(line):
            return found
    return None


def _is_of(line: str, tasks: Collection[str], path: Path) -> bool:
    task = TASKS[0].match(line) or TASKS[1].match(line)
    if not task:
        raise IsvError(f"{path} does not say which task ran {line[-60:]!r}; set funcgraph-proc")
    name, pid = task[1].strip(), task[2]
    was_cut = len(name) >= SHORTEST_CUT and len(name) in (SHORTEST_CUT, SHORTEST_CUT + 1, 15)
    return pid in tasks or name in tasks or (was_cut and any(t.startswith(name) for t in tasks))


def read_ftrace(path: Path, tasks: Collection[str] = (), *, allow_lost: bool = False) -> Trace:
    """Each function that was called, and each caller. With `tasks`, names or process ids, only
    theirs. A file with nothing but a name on each line is read too."""
    functions: set[str] = set()
    names_alone: set[str] = set()
    losses: set[str] = set()
    has_other_lines = False
    for line in _distinct_lines(path):
        if event := _event(line):
            has_other_lines = True
            if not tasks or _is_of(line, tasks, path):
                functions.update(filter(None, event.groups()))
        elif _tells_of_loss(line):
            if not allow_lost:
                raise LostEventsError(f"{path} lost events, so its view could have holes: {line!r}")
            losses = set(sorted({*losses, line})[:10])
        elif alone := NAME_ALONE.fullmatch(line):
            names_alone.add(alone[1])
        elif line and not line.startswith("#"):
            has_other_lines = True
        if len(functions) + len(names_alone) > MAX_FUNCTIONS:
            raise IsvError(f"{path} names more than the limit of {MAX_FUNCTIONS:,} functions")
    if not (has_other_lines or tasks):
        functions = names_alone
    if not functions:
        whose = f" of {', '.join(tasks)}" if tasks else ""
        raise IsvError(
            f"{path} is an empty trace: it has no function calls{whose} as ftrace's text"
        )
    return Trace(frozenset(functions), tuple(sorted(losses)))
