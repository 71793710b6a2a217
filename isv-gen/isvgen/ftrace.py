"""The functions in the text of ftrace's `function` and `function_graph` tracers, or of
`trace-cmd report`, or in a table of counts."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from isvgen.errors import IsvError, LostEventsError
from isvgen.function_counts import Counts
from isvgen.mistaken import LOOKED_AT, what_it_is
from isvgen.textfile import read_log
from isvgen.trace_tasks import Tasks

MAX_BYTES = 256 << 30
MAX_FUNCTIONS = 500_000
MAX_EXAMPLES = 10
LINE_END = 512  # a longer line has only a function's arguments between its two ends
TRACE_DAT = "\x17\x08\x44tracing"

# A name, with the offset, module and address that options add.
SYMBOL = r"([A-Za-z_][\w.$]*+)(?:\+0x\w++(?:/0x\w++)?)?(?: \[[\w-]++\])?(?: <[\da-f]++>)?"
ARGUMENTS = r"(?:\([^\n]*\))"
TIME = r"(?:[\s\]]\d[\d.]*+(?:us.?)?|ms\)): ++"
CALLER = rf" ++<--? ?(?:{SYMBOL}|\S++)"
# A return address, a return value or a depth.
NOTES = rf"(?: ++/\* <-{SYMBOL}[^*]*+\*/)?(?: ++(?:/\*[^*]*+\*/|\([^()]*+\)))*+"
SYSTEM_CALL = r"sys_\w++(?:\([^<]*+$| -> )"  # a trace event that looks like a function
FUNCTION_EVENTS = (
    re.compile(rf"{TIME}(?:function: ++)?(?!{SYSTEM_CALL}){SYMBOL}{ARGUMENTS}?(?:{CALLER})?$"),
    re.compile(rf"^{SYMBOL}{ARGUMENTS}?{CALLER}$"),
)
GRAPH_EVENTS = (
    re.compile(rf"(?:^|[|)]) *+{SYMBOL}{ARGUMENTS}(?: \{{|;){NOTES}$"),
    re.compile(rf"(?:^|[|)]) *+\}} /\* (?!ret\b){SYMBOL}(?: [^*]*)? \*/{NOTES}$"),
)
LIKE_A_CALL = re.compile(r" (?:function|funcgraph_entry): |\| *+[\w.$]++\(|\d: ++\S++ <-")
OTHER_EVENT = re.compile(rf"{TIME}(?:([\w:]+): |(?={SYSTEM_CALL})(\w+))")
NAME_ALONE = re.compile(SYMBOL)
LOSS = re.compile(r"CPU:\s*\d+ \[(?:LOST|\d*\s*EVENTS DROPPED)|#+ CPU \d+ buffer started")
KEPT_OF_WRITTEN = re.compile(r"#\s*(?:entries-in-buffer/entries-written: |latency: .*#)(\d+)/(\d+)")
# Without the fractions of their times, most lines repeat, and need no second look.
FRACTION = re.compile(r"\.\d{3,9}(?=[: ])")


@dataclass(frozen=True)
class Trace:
    functions: frozenset[str]  # a name that the file cut off ends in "*"
    losses: tuple[str, ...]  # some of the lines that say that events are missing
    unread: tuple[str, ...] = ()  # some of those that look like a call, and give no name
    possible_threads: tuple[str, ...] = ()  # tasks that were left out, of no known process


def _distinct_lines(chunk: str) -> Iterator[str]:
    for line in set(FRACTION.sub(".0", chunk).split("\n")):
        yield (line if len(line) <= 2 * LINE_END else line[:LINE_END] + line[-LINE_END:]).strip()


def _tells_of_loss(line: str) -> bool:
    counts = KEPT_OF_WRITTEN.match(line)
    return bool(LOSS.match(line) or (counts and int(counts[1]) < int(counts[2])))


def _event(line: str) -> re.Match[str] | None:
    patterns = GRAPH_EVENTS if line.endswith(("{", ";", "/", "}")) else FUNCTION_EVENTS
    for pattern in GRAPH_EVENTS + FUNCTION_EVENTS if line.endswith(")") else patterns:
        if found := pattern.search(line):
            return found
    return None


def _keep_example(examples: set[str], text: str) -> None:
    examples.add(text)
    if len(examples) > MAX_EXAMPLES:
        examples.remove(max(examples))


class _OtherLines:
    """Those that are no call. They may be all that the file has."""

    def __init__(self) -> None:
        self.names, self.counts = set[str](), Counts()
        self.unread, self.events, self.strays = set[str](), set[str](), set[str]()

    def add(self, line: str) -> None:
        if not line or line.startswith("#"):
            return
        if alone := NAME_ALONE.fullmatch(line):
            self.names.add(alone[1])
        elif LIKE_A_CALL.search(line):
            _keep_example(self.unread, line)
        elif event := OTHER_EVENT.search(line):
            _keep_example(self.events, event[1] or event[2])
        elif not self.counts.take(line):
            _keep_example(self.strays, line)

    def listed_functions(self) -> set[str]:
        if self.counts.is_table:
            return self.counts.functions
        is_list = not (self.unread or self.events or self.strays)
        return self.names | self.counts.functions if is_list else set()

    def what_is_wrong(self, start: str) -> str:
        if self.unread:
            return f"has calls that give no function's name, such as {min(self.unread)!r}"
        if self.events:
            return (
                f"has only trace events ({', '.join(sorted(self.events))}), and no function calls. "
                "Record it with the `function` or `function_graph` tracer"
            )
        if self.strays and not start.lstrip().startswith(("# tracer:", "cpus=")):
            line = min(self.strays, key=lambda stray: (stray not in start, start.find(stray)))
            return f"is no trace of functions: it has the line {line[:80]!r}{what_it_is(start)}"
        return "is an empty trace: it has no function calls as ftrace's text"


def read_ftrace(path: Path, tasks: Collection[str] = (), *, allow_lost: bool = False) -> Trace:
    """Each function that was called, and each caller. With `tasks`, names or process ids, only
    theirs. A file with a name on each line, with or without its count, is read too."""
    called, losses, start = set[str](), set[str](), ""
    chosen, others = Tasks(tasks, path), _OtherLines()
    for chunk in read_log(path, MAX_BYTES):
        start = start or chunk[:LOOKED_AT]
        if start.startswith(TRACE_DAT):
            raise IsvError(f"{path} is a binary trace; import the text of `trace-cmd report`")
        for line in _distinct_lines(chunk):
            if event := _event(line):
                called.update(filter(None, event.groups()))
                if tasks:
                    chosen.add(line, filter(None, event.groups()))
            elif not _tells_of_loss(line):
                others.add(line)
            elif allow_lost:
                _keep_example(losses, line)
            else:
                raise LostEventsError(f"{path} lost events, so its view could have holes: {line!r}")
        if len(called) + len(others.names) + len(others.counts.functions) > MAX_FUNCTIONS:
            raise IsvError(f"{path} names more than the limit of {MAX_FUNCTIONS:,} functions")
    listed = others.listed_functions()
    if not (called or listed):
        raise IsvError(f"{path} {others.what_is_wrong(start)}")
    if tasks and not called:
        raise IsvError(f"{path} lists functions, and does not say which task ran them")
    return Trace(
        functions=frozenset(chosen.functions() if tasks else called | listed),
        losses=tuple(sorted(losses)),
        unread=tuple(sorted(others.unread)),
        possible_threads=tuple(chosen.possible_threads()),
    )
