"""smatch's two warnings about Spectre. All its others are passed over."""

import re
from collections.abc import Iterable, Iterator

from isvgen.gadgets.gadget import Gadget

ANY_MESSAGE = re.compile(r":\d+ (\w+)\(\) (?:warn|error|info):", re.IGNORECASE)
SPECTRE = re.compile(r"potential spectre issue|possible spectre second half", re.IGNORECASE)


def from_warnings(lines: Iterable[str]) -> Iterator[Gadget]:
    for line in lines:
        if (message := ANY_MESSAGE.search(line)) and SPECTRE.search(line, message.end()):
            yield Gadget.named(line, [message[1]])
