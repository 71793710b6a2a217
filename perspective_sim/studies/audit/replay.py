"""One finding's wrong path, an instruction a line."""

from iced_x86 import Decoder, Formatter, FormatterSyntax

import isvgen
from perspective_sim.views.auditor import findings
from perspective_sim.views.auditor.session import Sighting

LONGEST_INSTRUCTION = 15


def listing(kernel: isvgen.KernelImage, sighting: Sighting) -> list[dict[str, str]]:
    """The instructions are those of vmlinux, before the kernel has patched them."""
    addresses = [sighting.branch, *sighting.path]
    sites, formatter = findings.sites(kernel, addresses), Formatter(FormatterSyntax.GAS)
    roles = {len(addresses) - 1: "transmits it", 0: "mispredicted"}
    load = max(index for index, address in enumerate(addresses) if address == sighting.load)
    roles[load if sighting.kind == "mds" else addresses.index(sighting.load, 1)] = "loads a secret"

    def line(index: int, address: int) -> dict[str, str]:
        code = kernel.read(address, LONGEST_INSTRUCTION) if kernel.function_at(address) else b""
        frame = sites[address].frames[0]
        return {
            "symbol": sites[address].symbol,
            "source": f"{frame.file}:{frame.line}",
            "instruction": formatter.format(Decoder(64, code, ip=address).decode()),
            "role": roles.get(index, ""),
        }

    return [line(*pair) for pair in enumerate(addresses)]
