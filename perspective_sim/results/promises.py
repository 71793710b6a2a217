"""What a result's schemes stop, by the settings that they ran with and not by today's."""

from collections.abc import Collection
from dataclasses import replace

from pydantic import ValidationError

from perspective_sim.config import promises
from perspective_sim.config.machine import Hardware, Machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import PROMISES, built_in_schemes, load_scheme
from perspective_sim.config.traits import Traits
from perspective_sim.errors import InputError
from perspective_sim.results.record import Result

HEADING = "attacks stopped"
UNKNOWN = "unknown"
KEY = "Attacks stopped: the planted ones that a scheme promises to stop, which leak-test checks."
UNKNOWN_KEY = "Where that is unknown, run leak-test with the scheme."
ONLY_FOR_COST = ("perspective_without=", "perspective_fence_copies=")


def _defence(scheme: Scheme) -> object:
    """Without what changes only its cost."""
    view = scheme.view and (scheme.view.isv, scheme.view.dsv)
    options = [word for word in scheme.boot_options if not word.startswith(ONLY_FOR_COST)]
    return scheme.policy, set(scheme.kernel_fragments) - {"tuning"}, options, view


def _with_promises(stored: Scheme) -> Scheme:
    """A definition that was stored before schemes listed their promises has those of the built-in
    scheme of its name, if that is the same defence."""
    if "stops" in stored.model_fields_set or stored.name not in built_in_schemes():
        return stored
    ours = load_scheme(stored.name)
    if _defence(stored) != _defence(ours):
        return stored
    return stored.model_copy(update={key: getattr(ours, key) for key in PROMISES})


def settings_of(result: Result, scheme: str) -> tuple[Scheme, Hardware] | None:
    """None if this release cannot read them, since a result outlives its configuration's schema."""
    try:
        definition = _with_promises(Scheme.model_validate(result.schemes[scheme].definition))
        return definition, definition.machine(Machine.model_validate(result.machine)).hardware
    except (ValidationError, InputError):
        return None


def stopped(result: Result, scheme: str) -> promises.Stopped | None:
    settings = settings_of(result, scheme)
    return promises.stopped(*settings) if settings else None


def traits_of(result: Result, scheme: str) -> Traits:
    """A definition that was stored with no family is listed like our scheme of its name."""
    settings = settings_of(result, scheme)
    traits = Traits.of(*settings) if settings else Traits()
    if "family" in result.schemes[scheme].definition or scheme not in built_in_schemes():
        return traits
    ours = load_scheme(scheme)
    return replace(traits, family=ours.family, listed=ours.listed)


def in_words(result: Result, scheme: str) -> str:
    return str(stopped(result, scheme) or UNKNOWN)


def key_to(shown: Collection[str]) -> str:
    """What to print below a table that has those words."""
    return f"{KEY} {UNKNOWN_KEY}" if UNKNOWN in shown else KEY
