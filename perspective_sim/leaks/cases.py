"""The cases, and what each scheme promises about them."""

from typing import Annotated, Literal

from pydantic import Field

from perspective_sim.config import reader
from perspective_sim.config.machine import Hardware
from perspective_sim.config.reader import AnyCase, Section
from perspective_sim.config.scheme import BASELINE, Name, Scheme
from perspective_sim.paths import WORKLOADS

FOLDER = WORKLOADS / "leak-test"
RETPOLINES = "spectre_v2=retpoline"


class Case(Section):
    """workloads/leak-test/cases.toml explains the fields."""

    description: str
    kind: Annotated[Literal["harmless", "active", "passive", "trusted"], AnyCase]
    play: str
    needs: dict[str, str] = Field(default_factory=dict)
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
    if any(getattr(hardware, setting) != value for setting, value in case.needs.items()):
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
    if case.kind == "passive" and isv in ("dynamic", "pruned"):
        return False
    # Whether an empty DSV stops a trusted gadget depends on where its secret is.
    return None if dsv == "empty" else True
