"""What a result's schemes stop, by the settings that they ran with and not by today's."""

from collections.abc import Collection

from pydantic import ValidationError

from perspective_sim.config import cases
from perspective_sim.config.machine import Hardware, Machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.errors import InputError
from perspective_sim.results.record import Result

HEADING = "attacks stopped"
UNKNOWN = "unknown"
KEY = "Attacks stopped: the planted ones that a scheme promises to stop, which leak-test checks."
UNKNOWN_KEY = "Where that is unknown, run leak-test with the scheme."


def settings_of(result: Result, scheme: str) -> tuple[Scheme, Hardware] | None:
    """None if this release cannot read them, since a result outlives its configuration's schema."""
    try:
        definition = Scheme.model_validate(result.schemes[scheme].definition)
        return definition, definition.machine(Machine.model_validate(result.machine)).hardware
    except (ValidationError, InputError):
        return None


def stopped(result: Result, scheme: str) -> cases.Stopped | None:
    settings = settings_of(result, scheme)
    return cases.stopped(*settings) if settings else None


def in_words(result: Result, scheme: str) -> str:
    return str(stopped(result, scheme) or UNKNOWN)


def key_to(shown: Collection[str]) -> str:
    """What to print below a table that has those words."""
    return f"{KEY} {UNKNOWN_KEY}" if UNKNOWN in shown else KEY
