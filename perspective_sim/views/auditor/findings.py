"""From the auditor's addresses to findings that a person can look up."""

import hashlib
from collections.abc import Iterable, Mapping

import isvgen
from isvgen.gadgets import audit
from isvgen.gadgets.audit import Site
from isvgen.source_lines import frames_at
from perspective_sim.views.auditor.session import Session, Sighting

KINDS = {
    "mds": "A wrong path loads from an address that the user controls.",
    "cache": "A wrong path uses what it loaded from a user-controlled address as an address.",
    "port": "A wrong path branches on what it loaded from a user-controlled address.",
}


class Finding(audit.Finding):
    transmitter: Site  # of an MDS gadget, the load itself
    branch: Site
    steered: bool  # the user's data decides that branch
    bits: int | None = None  # of the load's address, that the user controls
    confirmed: bool | None = None  # aimed at a secret, it tells two values of that apart
    driver: str
    replay: str  # a command


def identify(kernel: isvgen.KernelImage, sighting: Sighting) -> str:
    return hashlib.sha256(repr((kernel.build_id, sighting.gadget)).encode()).hexdigest()[:10]


def sites(kernel: isvgen.KernelImage, addresses: Iterable[int]) -> dict[int, Site]:
    def symbol(address: int) -> str:
        function = kernel.function_at(address)
        return f"{function.name}+{address - function.address:#x}" if function else f"{address:#x}"

    return {
        address: Site(symbol=symbol(address), offset=address - kernel.text_start, frames=frames)
        for address, frames in frames_at(kernel, addresses).items()
    }


def gather(
    kernel: isvgen.KernelImage, sessions: Mapping[str, Session], commands: Mapping[str, str]
) -> list[Finding]:
    """Each gadget once, by its best sighting, the highest first. `commands` run each driver."""
    seen = [(each, name) for name, session in sessions.items() for each in session.gadgets]
    best: dict[tuple[str, int, int], tuple[Sighting, str]] = {}
    for each, name in sorted(seen, key=lambda p: (p[0].rank, -len(p[0].path)), reverse=True):
        best.setdefault(each.gadget, (each, name))
    by_address = sorted(best.values(), key=lambda pair: (pair[0].load, pair[0].gadget))
    at = sites(kernel, (a for each, _ in best.values() for a in (*each.gadget[1:], each.branch)))
    return [
        Finding(
            id=(id_ := identify(kernel, each)),
            kind=each.kind,
            load=at[each.load],
            transmitter=at[each.path[-1]],
            branch=at[each.branch],
            steered=each.steered,
            bits=each.bits,
            confirmed=each.confirmed,
            driver=name,
            replay=f"{commands[name]} --replay {id_}",
        )
        for each, name in sorted(by_address, key=lambda pair: pair[0].rank, reverse=True)
    ]
