"""Which part of the kernel's source each function comes from, with no debug information.

Each BUG() and WARN() records its source file, and code lies in the order in which files were
linked. So a function is of the subsystem of the nearest record.
"""

import bisect
import re
from collections import Counter
from typing import NamedTuple

from isvgen.kernel import Function, KernelImage
from isvgen.view import Isv

# struct bug_entry: the site and the file's name, each relative to its own field; line; flags.
BUG_ENTRY = "<iiHH"
SOURCE_FILE = re.compile(
    rb"(?:^|/)(arch|block|crypto|drivers|fs|init|io_uring|ipc|kernel|lib|mm|net|security|sound|virt)/[^\0]*\.c\0"
)
UNKNOWN = "unknown"
OTHER_MODULES = "[others]"


class Share(NamedTuple):
    in_view: int
    in_kernel: int


def _records(kernel: KernelImage) -> list[tuple[int, str]]:
    if not kernel.has_symbol("__start___bug_table"):
        return []
    found = []
    for address, (site, file, _, _) in kernel.table(
        "__start___bug_table", "__stop___bug_table", BUG_ENTRY
    ):
        path = kernel.read(address + 4 + file, 200).partition(b"\0")[0]
        if kernel.function_at(address + site) and (folder := SOURCE_FILE.search(path + b"\0")):
            found.append((address + site, folder[1].decode()))
    return sorted(found)


def subsystems(kernel: KernelImage) -> dict[Function, str]:
    records = _records(kernel)

    def nearest(function: Function) -> str:
        index = bisect.bisect(records, (function.address, ""))
        around = records[max(index - 1, 0) : index + 1]
        return min(around, key=lambda r: abs(r[0] - function.address), default=(0, UNKNOWN))[1]

    return {function: nearest(function) for function in kernel.own_functions}


def by_subsystem(isv: Isv, kernel: KernelImage) -> dict[str, Share]:
    """The largest first. Then each module that the view uses, and all the others as one."""
    isv.require_build(kernel)
    places, placed = {member.place for member in isv.functions}, subsystems(kernel)
    in_view = Counter(s for f, s in placed.items() if kernel.place_of(f) in places)
    shares = {
        name: Share(in_view[name], all_) for name, all_ in Counter(placed.values()).most_common()
    }
    used = Counter(member.module for member in isv.functions)
    shares |= {f"[{m.name}]": Share(used[m.name], m.functions) for m in isv.modules if used[m.name]}
    if unused := sum(module.functions for module in isv.modules if not used[module.name]):
        shares[OTHER_MODULES] = Share(0, unused)
    return shares
