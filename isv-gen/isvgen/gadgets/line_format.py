from abc import ABC, abstractmethod
from collections.abc import Callable

from isvgen.gadgets.gadget import Gadget


class LineFormat(ABC):
    """A tool's text, in a file that may have other lines too. It hands its gadgets to `found`."""

    def __init__(self, found: Callable[[Gadget], None]) -> None:
        self.found = found
        self.was_seen = False  # the file has output of this tool

    @abstractmethod
    def take(self, line: str) -> bool:
        """Whether the line is one of this format's, and understood."""
