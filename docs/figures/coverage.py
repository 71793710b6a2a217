"""Which attacks the schemes stop, and what that costs."""

from perspective_sim.config import promises
from perspective_sim.config.machine import Hardware, load_machine
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.results.promises import settings_of
from perspective_sim.results.record import Result

from . import stored
from .markdown import code, number, table

NEVER_HOLD = (UNSAFE, "bookkeeping")  # policies, for which the two settings mean nothing

Settings = tuple[Scheme, Hardware]


def today(name: str) -> Settings:
    scheme = load_scheme(name)
    return scheme, scheme.machine(load_machine()).hardware


def _as_run(result: Result, scheme: str) -> Settings:
    if not (settings := settings_of(result, scheme)):
        raise LookupError(f"the stored settings of {scheme} cannot be read")
    return settings


def stopped(settings: Settings) -> promises.Stopped:
    if not (attacks := promises.stopped(*settings)):
        raise LookupError(f"{settings[0].name} promises nothing")
    return attacks


def costs(*schemes: str) -> str:
    folder = stored.main_folder("lebench")
    results = stored.results_of(folder).results.values()

    def row(name: str) -> list[str]:
        scheme, hardware = _as_run(next(each for each in results if name in each.schemes), name)
        settings = [hardware.threat_model, hardware.transmitters]
        return [
            code(name),
            *("" if scheme.policy in NEVER_HOLD else code(setting) for setting in settings),
            stored.series(folder).stops_of(name),
            number(stored.estimate(folder, name)),
        ]

    headings = ["scheme", "threat model", "transmitters", "attacks stopped", "overhead in %"]
    return table(headings, map(row, schemes), (0, 1, 2))
