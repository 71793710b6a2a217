"""smatch's two warnings about Spectre. All its others are passed over."""

import re
from collections.abc import Iterable, Iterator

from isvgen.gadgets.gadget import Gadget
from isvgen.gadgets.line_format import LineFormat

PHRASES = ("potential spectre issue", "possible spectre second half")
FUNCTION = r"(?<![\w.])([A-Za-z_][\w.]*+)\(\d*\):?"
MESSAGE = re.compile(rf"{FUNCTION} (?:warn|warning|error|info): ?", re.IGNORECASE)
UNFINISHED = re.compile(rf"{FUNCTION}((?: [a-z:]+){{0,4}})$", re.IGNORECASE)
SITE_ALONE = re.compile(rf"\S+:\d+:? {FUNCTION}")
ANOTHER = re.compile(rf"\S+:\d|{FUNCTION}")  # how the next message starts
SPECTRE = re.compile(r"\bspectre (?:issue|second)\b|(?:potential|possible) spectre", re.IGNORECASE)
LONGEST_END = 300  # of a line, in which an unfinished warning is looked for


def _goes_on(line: str, following: str) -> bool:
    """Whether a warning was wrapped between the two."""
    if not (start := UNFINISHED.search(line[-LONGEST_END:])):
        return False
    so_far, rest = start[2].strip().lower(), following.lower()
    if not so_far:
        return rest.startswith(("warn:", "warning:", "error:", "info:"))
    is_part = any(f"warn: {phrase}".startswith(f"{so_far} ") for phrase in PHRASES)
    return is_part and not ANOTHER.match(following)


def unwrapped(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The numbered lines, with those joined again that a mail program broke within a warning."""
    number, held = 0, ""
    for next_number, line in lines:
        if "(" in held and _goes_on(" ".join(held.split()), line):
            held = f"{held} {line}"
        else:
            if held:
                yield number, held
            number, held = next_number, line
    if held:
        yield number, held


class Warnings(LineFormat):
    def take(self, line: str) -> bool:
        line = " ".join(line.split())
        if site := SITE_ALONE.fullmatch(line):
            self.found(Gadget.named(line, [site[1]]))
            return True
        messages = list(MESSAGE.finditer(line))
        if not messages:
            return False
        self.was_seen = True
        ends = [message.start() for message in messages[1:]] + [len(line)]
        is_understood = not SPECTRE.search(line, 0, messages[0].start())
        for message, end in zip(messages, ends, strict=True):
            text = line[message.end() : end].lower()
            # One that is cut off may have been a finding.
            if text.startswith(PHRASES) or any(phrase.startswith(text) for phrase in PHRASES):
                label = line if len(messages) == 1 else line[message.start() : end].strip()
                self.found(Gadget.named(label, [message[1]]))
                text = text[len(PHRASES[0]) :]
            is_understood = is_understood and not SPECTRE.search(text)
        return is_understood
