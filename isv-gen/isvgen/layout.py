"""Views for an ISV cache whose bits each cover many bytes: they need trusted code in long runs."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from iced_x86 import Decoder, Mnemonic

from isvgen.kernel import KernelImage
from isvgen.view import Isv

PADDING = (Mnemonic.NOP, Mnemonic.INT3)
LONGEST_PADDING = 128


def _is_padding(gap: bytes) -> bool:
    """The assembler begins a long run of no-ops with a jump to its end."""
    return len(gap) <= LONGEST_PADDING and all(
        i.mnemonic in PADDING or (i.is_jmp_short_or_near and i.near_branch_target == len(gap))
        for i in Decoder(64, gap)
    )


def with_padding(isv: Isv, kernel: KernelImage) -> Isv:
    """The view, and the no-ops that align each function after one of its own."""
    isv.require_build(kernel)
    places, padded_size = {member.place for member in isv.functions}, {}
    for function, following in pairwise(kernel.functions):
        if (place := kernel.place_of(function)) in places and function.module == following.module:
            end = function.address + function.size
            gap = kernel.read(end, min(following.address - end, LONGEST_PADDING + 1))
            if _is_padding(gap):
                padded_size[place] = function.size + len(gap)
    members = (
        m.model_copy(update={"size": padded_size.get(m.place, m.size)}) for m in isv.functions
    )
    return isv.with_functions(members)


def link_order(
    kernel: KernelImage,
    views: Sequence[Isv],
    profiles: Sequence[Mapping[int, int]],
    least_share: float = 1e-5,
) -> list[str]:
    """The functions that run at least that share of a profile's instructions, in an order that
    keeps those together that the same views trust and the same profiles use."""
    hot_in: dict[int, list[bool]] = {}
    for index, profile in enumerate(profiles):
        counts: dict[int, int] = {}
        for address, count in profile.items():
            if function := kernel.function_at(address):
                counts[function.address] = counts.get(function.address, 0) + count
        least = least_share * sum(counts.values())
        for address in (address for address, count in counts.items() if count >= least):
            hot_in.setdefault(address, [False] * len(profiles))[index] = True

    trusted = [{member.place for member in view.functions} for view in views]
    hot = (function for function in kernel.functions if function.address in hot_in)
    ordered = sorted(
        hot,
        key=lambda f: ([kernel.place_of(f) in view for view in trusted], hot_in[f.address]),
        reverse=True,
    )
    return list(dict.fromkeys(function.name for function in ordered))
