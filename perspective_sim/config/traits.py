"""What a scheme is to someone who chooses among them: its family, its needs and its promises."""

from dataclasses import dataclass
from typing import Self, get_args

from perspective_sim.config.machine import Hardware
from perspective_sim.config.promises import Stopped, stopped
from perspective_sim.config.scheme import UNSAFE, Needs, Scheme

NEEDS: tuple[Needs, ...] = get_args(Needs)
POLICIES_THAT_HOLD_NOTHING = (UNSAFE, "bookkeeping")


@dataclass(frozen=True)
class Traits:
    family: str = Scheme.model_fields["family"].default
    description: str = ""
    needs: Needs | None = None  # None if it is not known
    listed: bool = True
    stopped: Stopped | None = None
    confirmed: frozenset[str] = frozenset()  # what the guest must show to be on

    @classmethod
    def of(cls, scheme: Scheme, hardware: Hardware) -> Self:
        return cls(
            scheme.family,
            scheme.description,
            scheme.needs if scheme.policy in POLICIES_THAT_HOLD_NOTHING else "new hardware",
            scheme.listed,
            stopped(scheme, hardware),
            frozenset(name for name, check in scheme.confirm.items() if check.present),
        )
