"""The host's end of qemu-ext/tasks/audit/feed.hh: programs go to the guest, and tallies return."""

import json
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.views.auditor.programs.encoding import TooLarge, encode
from perspective_sim.views.auditor.programs.program import WORD, Program, number

MAILBOX = PAYLOAD_ADDRESS  # which the guest has unpacked by then


class Tally(NamedTuple):
    """Of one call."""

    news: int  # functions and ways of branches in the view that nothing had reached
    instructions: int
    inside: int  # those of them in the view
    error: int  # its errno, or -1 if it never returned


# It is sent the tallies of the calls that began.
Programs = Generator[Program, Sequence[Tally], None]


@dataclass
class Feed:
    settings: dict[str, object]  # for the plugin
    running: Program = ()
    programs: int = 0
    calls: int = 0
    succeeded: int = 0
    seconds: float = 0  # of CPU time, on making the programs

    def serve(self, source: Callable[[], Programs], tallies: BinaryIO, pipe: BinaryIO) -> None:
        with pipe:  # whose end tells the plugin of a fault here
            if not tallies.readline():
                return
            with suppress(StopIteration):
                programs = source()
                self.running = next(programs)
                while (counted := self._run(tallies, pipe)) is not None:
                    self.running = programs.send(counted)
                return
            self.running, self.seconds = (), time.thread_time()
            pipe.write(bytes(WORD))

    def _run(self, tallies: BinaryIO, pipe: BinaryIO) -> list[Tally] | None:
        """None if the guest has stopped."""
        try:
            steps = encode(self.running)
        except TooLarge:
            return []
        pipe.write(number(len(steps), WORD) + steps)
        pipe.flush()
        if not (line := tallies.readline()):
            return None
        counted = [Tally(*call) for call in json.loads(line)]
        self.programs, self.calls = self.programs + 1, self.calls + len(counted)
        self.succeeded += sum(call.error == 0 for call in counted)
        return counted


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return stack.enter_context(os.fdopen(reading, "rb")), stack.enter_context(
        os.fdopen(writing, "wb")
    )


def _path(end: BinaryIO) -> Path:
    return Path("/proc/self/fd").resolve() / str(end.fileno())


@contextmanager
def feeding(source: Callable[[], Programs]) -> Iterator[Feed]:
    """`source` is called once the guest is ready. No program of it may be empty."""
    with ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        (their_programs, programs), (tallies, their_tallies) = _pipe(stack), _pipe(stack)
        pipes = {"program_pipe": _path(their_programs), "tally_pipe": _path(their_tallies)}
        feed = Feed({"mailbox": MAILBOX, **pipes})
        serving = thread.submit(feed.serve, source, tallies, programs)
        try:
            yield feed
        finally:
            their_programs.close()
            their_tallies.close()
            with suppress(BrokenPipeError):  # the guest's own failure says more
                serving.result()
