"""One play of an attack in the leak test's guest, and what the hardware saw of it."""

from collections.abc import Iterator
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
