"""Answering requests with the packages that a result recorded, in place of today's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from perspective_sim.build.debian import apt, pool, unpacking
from perspective_sim.build.debian.pool import Package
from perspective_sim.build.debian.unpacking import Packages, Request


@dataclass
class Pins:
    recorded: Mapping[str, Sequence[Package]]  # by the label of a request
    missing: list[str]  # gains a sentence for each that cannot be had
    _answers: dict[str, Packages] = field(default_factory=dict)

    def _restore(self, request: Request) -> Packages:
        wanted = self.recorded[request.label]
        if request.for_host:  # and this one may lack libraries that the other had
            with suppress(apt.SuiteError):
                wanted = pool.overlaid(unpacking.todays(request).files(), wanted)
        if unpacking.is_cached(request):
            usual = unpacking.todays(request)
            hashes = {package.title: package.sha256 for package in usual.files()}
            if hashes == {package.title: package.sha256 for package in wanted}:
                return usual
        if problems := pool.download_all(wanted):
            self.missing += problems
            return unpacking.todays(request)
        return unpacking.exactly(request, wanted)

    def answer(self, request: Request) -> Packages:
        """Today's packages stand in for a request's if any of them is missing."""
        if request.label not in self._answers:
            self._answers[request.label] = self._restore(request)
        return self._answers[request.label]


_in_force: list[Pins] = []


def of(request: Request) -> Pins | None:
    return next((pins for pins in _in_force if request.label in pins.recorded), None)


@contextmanager
def pinned(recorded: Mapping[str, Sequence[Package]], missing: list[str]) -> Iterator[None]:
    """For all threads."""
    _in_force.append(Pins(recorded, missing))
    try:
        yield
    finally:
        _in_force.pop()
