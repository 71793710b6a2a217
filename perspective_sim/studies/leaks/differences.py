"""Where two plays differ."""

from collections.abc import Iterator
from itertools import zip_longest

from pydantic import BaseModel

from perspective_sim.engines.observation import Channels


class Difference(BaseModel):
    """The first thing on a channel that depended on the secret, under each of the two."""

    first: str
    second: str


def _first_difference(first: Iterator[str], second: Iterator[str]) -> Difference | None:
    for one, other in zip_longest(first, second, fillvalue="(nothing)"):
        if one != other:
            return Difference(first=one.strip(), second=other.strip())
    return None


def differences(first: Channels, second: Channels) -> dict[str, Difference]:
    """By channel. There are none if the secret did not interfere."""
    found = {name: _first_difference(first[name], second[name]) for name in first}
    return {name: difference for name, difference in found.items() if difference}
