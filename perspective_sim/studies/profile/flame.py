"""A flame graph as an SVG file with no script, and the folded stacks that other viewers read."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Template

from perspective_sim.studies.profile.attribution import Stacks

WIDTH, ROW_HEIGHT, LETTER_WIDTH, NARROWEST = 1200, 16, 6.8, 0.4


@dataclass(frozen=True)
class Box:
    name: str
    cycles: int
    depth: int
    left: float
    width: float

    @property
    def label(self) -> str:
        letters = int((self.width - 4) / LETTER_WIDTH)
        return self.name[:letters] if letters > 2 else ""

    @property
    def colour(self) -> str:
        """Functions are warm, and the causes on top of them cool."""
        hue = zlib.crc32(self.name.encode()) % 50 + (180 if self.name.startswith("[") else 0)
        return f"hsl({hue}, 80%, 70%)"


def _boxes(stacks: Stacks, depth: int, left: float, scale: float) -> Iterator[Box]:
    above = defaultdict[str, Stacks](Stacks)
    for stack, cycles in sorted(stacks.items()):
        if stack:
            above[stack[0]][stack[1:]] += cycles
    for name, callees in above.items():
        width = callees.total() * scale
        if width >= NARROWEST:
            yield Box(name, callees.total(), depth, left, width)
            yield from _boxes(callees, depth + 1, left, scale)
        left += width


def draw(title: str, stacks: Stacks) -> str:
    boxes = list(_boxes(stacks, 0, 0, WIDTH / max(1, stacks.total())))
    template = Template(Path(__file__).with_name("flame.svg.jinja").read_text(), autoescape=True)
    height = (max((box.depth for box in boxes), default=0) + 3) * ROW_HEIGHT
    sizes = {"width": WIDTH, "height": height, "row": ROW_HEIGHT}
    return str(template.render(title=title, boxes=boxes, total=stacks.total(), **sizes))


def folded(stacks: Stacks) -> str:
    return "".join(f"{';'.join(stack)} {cycles}\n" for stack, cycles in sorted(stacks.items()))
