"""The cases of the leak test: workloads/leak-test/cases.toml."""

from functools import cache
from typing import Annotated, Literal, get_args

from pydantic import Field

from perspective_sim.config import reader
from perspective_sim.config.reader import AnyCase, Name, Section
from perspective_sim.paths import WORKLOADS

FOLDER = WORKLOADS / "leak-test"

Kind = Literal["harmless", "active", "passive", "trusted", "residue", "hostile"]
HARMLESS, *KINDS_OF_ATTACK = get_args(Kind)


class Case(Section):
    """The file explains the fields."""

    description: str
    kind: Annotated[Kind, AnyCase]
    play: str
    needs: dict[str, list[str]] = Field(default_factory=dict)
    zeroed: bool = False


class _Cases(Section):
    cases: dict[Name, Case]


@cache
def load_cases() -> dict[str, Case]:
    path = FOLDER / "cases.toml"
    return reader.validate(_Cases, reader.read(path), path).cases
