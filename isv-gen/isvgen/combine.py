"""Comparing views, joining them, and carrying one over to another build of the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage
from isvgen.view import Isv, Member, as_text

# These reasons lean on the view's origin, so they must say it once the view has several.
SEEN = ("traced", "executed")


@dataclass(frozen=True)
class Difference:
    only_first: tuple[Member, ...]
    only_second: tuple[Member, ...]
    common: int


def diff(first: Isv, second: Isv) -> Difference:
    """A function is only in one view if that trusts any byte of it that the other does not.
    Views of different builds are compared by name."""
    same_build = first.kernel.build_id == second.kernel.build_id

    def only(view: Isv, other: Isv) -> tuple[Member, ...]:
        if not same_build:
            names = {member.name for member in other.functions}
            return tuple(member for member in view.functions if member.name not in names)
        holes = {member.offset: member.untrusted_bytes for member in other.functions}
        return tuple(
            member
            for member in view.functions
            if member.offset not in holes or holes[member.offset] - member.untrusted_bytes
        )

    lost = only(first, second)
    return Difference(lost, only(second, first), len(first.functions) - len(lost))


def merge(views: Sequence[Isv]) -> Isv:
    """The union. A function keeps its reason from the first view that has it."""
    if len(builds := sorted({view.kernel.build_id for view in views})) != 1:
        raise IsvError(f"views to merge must be for one kernel build, not {' and '.join(builds)}")
    members: dict[int, Member] = {}
    for view in views:
        for member in view.functions:
            reason = f"{member.reason}: {view.origin}" if member.reason in SEEN else member.reason
            ours = member.model_copy(update={"reason": as_text(reason)})
            first = members.setdefault(member.offset, ours)
            members[member.offset] = first.lacking(first.untrusted_bytes & member.untrusted_bytes)
    kinds = {view.kind for view in views}
    try:
        return Isv(
            kernel=views[0].kernel,
            kind=kinds.pop() if len(kinds) == 1 else "merged",
            origin=as_text(" + ".join(dict.fromkeys(view.origin for view in views))),
            functions=tuple(members[offset] for offset in sorted(members)),
        )
    except ValueError as error:
        raise IsvError("the views disagree on where this kernel's functions lie") from error


def port(isv: Isv, kernel: KernelImage) -> tuple[Isv, list[str]]:
    """The view for another build, by name, and the names that this build lacks. A function with
    holes is left out, since its gadgets may lie anywhere in the new code."""
    if isv.kernel.build_id == kernel.build_id:
        return isv, []
    reasons: dict[Function, str] = {}
    unmatched, with_gadgets = set(), set()
    for member in isv.functions:
        functions = kernel.functions_like(member.name)
        for function in functions:
            reasons.setdefault(function, member.reason)
        unmatched |= set() if functions else {member.name}
        with_gadgets |= functions if member.holes else set()
    origin = f"{isv.origin}, carried over from build {isv.kernel.build_id}"
    members = (Member.of(kernel, *pair) for pair in reasons.items() if pair[0] not in with_gadgets)
    return Isv.of(kernel, isv.kind, origin, members), sorted(unmatched)
