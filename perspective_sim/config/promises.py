"""What a scheme's lists of promises say about each planted attack."""

from dataclasses import dataclass

from perspective_sim.config.cases import HARMLESS, load_cases
from perspective_sim.config.machine import Hardware
from perspective_sim.config.scheme import Scheme

COUNTED_KINDS = ("active", "passive")  # the others are controls


def expected_to_leak(name: str, scheme: Scheme, hardware: Hardware) -> bool | None:
    """A case's name counts before its kind. None where the scheme promises nothing."""
    case = load_cases()[name]
    if case.kind == HARMLESS or name in scheme.stops:
        return False
    if name in scheme.leaks:
        return True
    if name in scheme.may_leak:
        return None
    if case.kind in scheme.leaks:
        return not (case.zeroed and scheme.view)
    if case.kind in scheme.stops:
        return any(getattr(hardware, key) not in values for key, values in case.needs.items())
    return None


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


def stopped(scheme: Scheme, hardware: Hardware) -> Stopped | None:
    """None for a scheme that promises nothing."""
    attacks = (name for name, case in load_cases().items() if case.kind in COUNTED_KINDS)
    leaks = {name: expected_to_leak(name, scheme, hardware) for name in attacks}
    if all(verdict is None for verdict in leaks.values()):
        return None
    return Stopped(len(leaks), tuple(name for name in leaks if leaks[name] is not False))
