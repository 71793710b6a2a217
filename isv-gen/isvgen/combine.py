"""Comparing views, joining them, and carrying one over to another build of the kernel."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage, Place
from isvgen.view import Isv, Member, as_text, empty_view

# These reasons lean on the view's origin, so they must say it once the view has several.
SEEN = ("traced", "executed")


@dataclass(frozen=True)
class Difference:
    only_first: tuple[Member, ...]
    only_second: tuple[Member, ...]
    common: int


def _rebuilt_modules(views: Iterable[Isv]) -> list[str]:
    """Those that the views know in different builds."""
    builds = {(module.name, module.build_id) for view in views for module in view.modules}
    return sorted(name for name, count in Counter(name for name, _ in builds).items() if count > 1)


def diff(first: Isv, second: Isv) -> Difference:
    """A function is only in one view if that trusts any byte of it that the other does not.
    Views of different builds are compared by name."""
    same_build = first.kernel.build_id == second.kernel.build_id
    same_build &= not _rebuilt_modules([first, second])

    def only(view: Isv, other: Isv) -> tuple[Member, ...]:
        if not same_build:
            names = {member.name for member in other.functions}
            return tuple(member for member in view.functions if member.name not in names)
        holes = {member.place: member.untrusted_bytes for member in other.functions}
        return tuple(
            member
            for member in view.functions
            if member.place not in holes or holes[member.place] - member.untrusted_bytes
        )

    lost = only(first, second)
    return Difference(lost, only(second, first), len(first.functions) - len(lost))


def merge(views: Sequence[Isv]) -> Isv:
    """The union. A function keeps its reason from the first view that has it."""
    if len(builds := sorted({view.kernel.build_id for view in views})) != 1:
        raise IsvError(f"views to merge must be for one kernel build, not {' and '.join(builds)}")
    if rebuilt := _rebuilt_modules(views):
        raise IsvError(f"views to merge must be for one build of the module {rebuilt[0]}")
    modules = {module.name: module for view in views for module in view.modules}
    members: dict[Place, Member] = {}
    for view in views:
        for member in view.functions:
            reason = f"{member.reason}: {view.origin}" if member.reason in SEEN else member.reason
            ours = member.model_copy(update={"reason": as_text(reason)})
            first = members.setdefault(member.place, ours)
            members[member.place] = first.lacking(first.untrusted_bytes & member.untrusted_bytes)
    kinds = {view.kind for view in views}
    try:
        return Isv(
            kernel=views[0].kernel,
            kind=kinds.pop() if len(kinds) == 1 else "merged",
            origin=as_text(" + ".join(dict.fromkeys(view.origin for view in views))),
            modules=tuple(modules[name] for name in sorted(modules)),
            bpf_programs=tuple(sorted({tag for view in views for tag in view.bpf_programs})),
            functions=tuple(members[place] for place in sorted(members)),
        )
    except ValueError as error:
        raise IsvError("the views disagree on where this kernel's functions lie") from error


def port(isv: Isv, kernel: KernelImage) -> tuple[Isv, list[str]]:
    """The view for another build, by name, and the names that this build lacks. A function with
    holes is left out, since its gadgets may lie anywhere in the new code."""
    if isv.kernel.build_id == kernel.build_id and not _rebuilt_modules([isv, empty_view(kernel)]):
        return isv, []
    # Code that was built in may now be a module. One name alone may be a coincidence.
    names = (member.name for member in isv.functions)
    modules = isv.modules_used | kernel.modules_shown_by(names, least=2)
    reasons: dict[Function, str] = {}
    unmatched, with_gadgets = set(), set()
    for member in isv.functions:
        functions = kernel.functions_like(member.name, modules)
        for function in functions:
            reasons.setdefault(function, member.reason)
        unmatched |= set() if functions else {member.name}
        with_gadgets |= functions if member.holes else set()
    origin = f"{isv.origin}, carried over from build {isv.kernel.build_id}"
    members = (Member.of(kernel, *pair) for pair in reasons.items() if pair[0] not in with_gadgets)
    return Isv.of(kernel, isv.kind, origin, members, isv.bpf_programs), sorted(unmatched)
