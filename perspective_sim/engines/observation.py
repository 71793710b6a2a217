"""A play of the leak test or programs of the fuzzer, and what the hardware saw of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

WORDS_OFFSET = 64  # as in workloads/leak-test/main.c
MAILBOX_BYTES = 256

Channels = dict[str, Iterator[str]]  # the events on each, in their order


@dataclass(frozen=True)
class Play:
    words: str  # PLAY GADGET TARGET, and perhaps a fault to inject
    secret: int

    @property
    def mailbox(self) -> bytes:
        data = bytes([self.secret]).ljust(WORDS_OFFSET, b"\0") + self.words.encode()
        return data.ljust(MAILBOX_BYTES, b"\0")


@dataclass(frozen=True)
class Observation:
    channels: Channels
    recovered: int | None = None  # by timing in the guest, 0 for nothing; None if it has no clock


@dataclass(frozen=True)
class Pairs:
    """Programs that a guest runs twice each, in the order of a queue."""

    memory: bytes  # for the payload's address
    runs: Sequence[bytes]  # the entries of the queue
    queue: int  # where it is in that memory
    # A run goes from one address in the code to the other. Markers come before and after.
    run_starts: int
    run_ends: int


# For each program the channels of both runs, unless they were the same. They last until it is
# called again.
Compare = Callable[[Pairs], list[tuple[Channels, Channels] | None]]
