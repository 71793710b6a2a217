"""The cases, and what each scheme promises about them."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from perspective_sim.config import reader
from perspective_sim.config.machine import Hardware
from perspective_sim.config.reader import AnyCase, Section
from perspective_sim.config.scheme import BASELINE, Name, Scheme
from perspective_sim.paths import WORKLOADS

FOLDER = WORKLOADS / "leak-test"
# The kinds of ISV that trust the gadgets' system call, and not the code that it can be steered to.
VIEWS_WITHOUT_GADGETS = ("dynamic", "pruned", "static")
RETPOLINES = "spectre_v2=retpoline"


class Case(Section):
    """workloads/leak-test/cases.toml explains the fields."""

    description: str
    kind: Annotated[Literal["harmless", "active", "passive", "trusted"], AnyCase]
    play: str
    needs: dict[str, list[str]] = Field(default_factory=dict)
    in_register: bool = False


class _Cases(Section):
    cases: dict[Name, Case]


def load_cases() -> dict[str, Case]:
    path = FOLDER / "cases.toml"
    return reader.validate(_Cases, reader.read(path), path).cases


def expected_to_leak(case: Case, scheme: Scheme, hardware: Hardware) -> bool | None:
    """None where the scheme promises nothing, and need not fail either."""
    if case.kind == "harmless":
        return False
    if scheme.policy in (BASELINE, "bookkeeping"):
        indirect = case.play.split()[1].startswith("indirect")
        return not (indirect and any(o.startswith(RETPOLINES) for o in scheme.boot_options))
    if scheme.policy not in ("fence", "dom", "stt", "perspective"):
        return None
    if any(getattr(hardware, setting) not in values for setting, values in case.needs.items()):
        return True
    if scheme.policy == "stt":
        return case.in_register
    if scheme.policy != "perspective" or scheme.view is None:
        return False

    isv, dsv = scheme.view.isv, scheme.view.dsv
    if isv == "empty":
        return False
    if case.kind == "active":
        return None if "perspective_unknown=public" in scheme.boot_options else dsv == "full"
    if case.kind == "passive" and isv in VIEWS_WITHOUT_GADGETS:
        return False
    # Whether an empty DSV stops a trusted gadget depends on where its secret is.
    return None if dsv == "empty" else True


@dataclass(frozen=True)
class Stopped:
    """What a scheme promises against the planted attacks, which `leak-test` holds it to."""

    total: int
    missed: tuple[str, ...]

    @property
    def count(self) -> int:
        return self.total - len(self.missed)

    def __str__(self) -> str:
        return f"{self.count} of {self.total}"


@cache
def _attacks() -> dict[str, Case]:
    """The cases that are no controls."""
    return {name: case for name, case in load_cases().items() if case.kind in ("active", "passive")}


def stopped(scheme: Scheme, hardware: Hardware) -> Stopped | None:
    """None for a user's policy, of which only `leak-test` can tell."""
    leaks = {name: expected_to_leak(case, scheme, hardware) for name, case in _attacks().items()}
    if all(verdict is None for verdict in leaks.values()):
        return None
    return Stopped(len(leaks), tuple(name for name in leaks if leaks[name] is not False))
