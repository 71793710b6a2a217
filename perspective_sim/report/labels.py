"""What the figures call each series: as little as tells it from the others."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from pathlib import PurePath

from perspective_sim.build.store import digest
from perspective_sim.config.machine import built_in_machines, load_machine
from perspective_sim.report.series import Changes, Series, Subject, changes_of
from perspective_sim.results.tables import beside

MOST_TESTS_NAMED = 8


def grouped(every: Iterable[Series], key: Callable[[Series], Hashable]) -> list[list[Series]]:
    groups = defaultdict[Hashable, list[Series]](list)
    for series in every:
        groups[key(series)].append(series)
    return list(groups.values())


@cache
def _presets() -> dict[Changes, str]:
    return {changes_of(load_machine(name).model_dump()): name for name in built_in_machines()}


def machine_name(changes: Changes) -> str:
    """That of a built-in machine, or else how it differs from the paper's."""
    return _presets().get(changes) or ", ".join(f"{key} = {value}" for key, value in changes)


def variants_of(series: Series) -> Hashable:
    """The same for series that differ only in their arguments, or in what a scheme's name means."""
    setting = series.setting
    return setting.subject, setting.size, setting.changes, setting.kernel, *series.load.items()


def _hashes(subject: Subject) -> dict[str, str]:
    return {
        "version": subject.engine_version.rpartition(" ")[2][:8],
        "image": subject.image[:8],
        "command": digest(subject.program)[:8],
    }


def _mark(subject: Subject, namesakes: Sequence[Series]) -> str:
    """A folder that has all of it and none of its namesakes, or else the hashes that differ."""
    own = [
        PurePath(f) for each in namesakes if each.setting.subject == subject for f in each.folders
    ]
    others = [each for each in namesakes if each.setting.subject != subject]
    if not others:
        return ""
    foreign = [PurePath(folder) for each in others for folder in each.folders]
    for top in [*(parent for parent in reversed(own[0].parents) if parent.name), own[0]]:
        if all(f.is_relative_to(top) for f in own) and not any(
            f.is_relative_to(top) for f in foreign
        ):
            return f", in {top}"
    theirs = [_hashes(each.setting.subject) for each in others]
    if _hashes(subject) in theirs:
        return f", in {own[0]}"
    differing = {k: v for k, v in _hashes(subject).items() if any(t[k] != v for t in theirs)}
    return "".join(f", {what} {value}" for what, value in differing.items())


def _name(series: Series, *, with_kernel: bool) -> str:
    setting, tests = series.setting, series.tests
    which = f"{len(tests)} tests" if len(tests) > MOST_TESTS_NAMED else " ".join(tests)
    parts = [series.label, setting.size, which]
    if setting.changes:
        parts.append(machine_name(setting.changes))
    if with_kernel:
        parts.append(f"kernel {setting.kernel[:8]}")
    return ", ".join(filter(None, parts))


def assign(every: Sequence[Series]) -> None:
    def plain(series: Series) -> str:
        subject = series.setting.subject
        return f"{subject.workload}{beside(subject.neighbours)}, {subject.engine}"

    for namesakes in grouped(every, plain):
        marks = {s: _mark(s, namesakes) for s in {each.setting.subject for each in namesakes}}
        for variants in grouped(namesakes, variants_of):
            for each in variants:
                mark = marks[each.setting.subject]
                each.label = plain(each) + (f", in {each.folders[0]}" if variants[1:] else mark)

    several_kernels = len({each.setting.kernel for each in every}) > 1
    for each in every:
        each.name = _name(each, with_kernel=several_kernels)
    for namesakes in grouped(every, lambda each: each.name):
        for each in namesakes if namesakes[1:] else ():
            each.name += f", in {each.folders[0]}"


def by_label(every: Iterable[Series], label: Callable[[Series], str]) -> dict[str, Series]:
    """Those that would share a label get their whole names."""
    return {
        each.name if namesakes[1:] else label(each): each
        for namesakes in grouped(every, label)
        for each in namesakes
    }
