"""The whole call graph of one kernel build, which is made once and kept."""

import hashlib
import struct
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from isvgen.callgraph import CallGraph, all_code, kernel_address
from isvgen.document import read_json
from isvgen.errors import IsvError
from isvgen.kernel import KernelImage
from isvgen.output import write_file

MAX_BYTES = 256 << 20
DATA_SECTIONS = (".rodata", ".data", ".data..percpu", ".init.data", "__param")
MAKERS = ("kernel_graph", "callgraph", "kernel", "module", "symbols")
# These call every system call's handler directly.
DISPATCHERS = ("x64_sys_call", "x32_sys_call", "ia32_sys_call")


class KernelGraph(BaseModel):
    """A function is its index in KernelImage.functions."""

    callees: list[list[int]]
    handlers: list[int]  # by the system call's number
    address_taken: list[int]  # anywhere but in the tables of system calls and of ftrace


def _handlers(kernel: KernelImage) -> list[int]:
    table, starts = kernel.symbol("sys_call_table"), {f.address for f in kernel.functions}
    end = kernel.symbol_after(table)
    handlers = (address for (address,) in struct.iter_unpack("<Q", kernel.read(table, end - table)))
    return [address for address in handlers if address in starts]


def _addresses_taken(kernel: KernelImage, table_entries: int) -> set[int | None]:
    table = kernel.symbol("sys_call_table")
    ignored = [range(table, table + 8 * table_entries)]
    if kernel.has_symbol("__start_mcount_loc"):
        ignored.append(range(*map(kernel.symbol, ("__start_mcount_loc", "__stop_mcount_loc"))))
    taken = set(map(kernel_address, all_code(kernel)))
    sections = [kernel.sections[name] for name in DATA_SECTIONS if name in kernel.sections]
    for module in kernel.modules.values():
        sections += (s for name, s in module.sections.items() if name.startswith(DATA_SECTIONS))
    for section in filter(None, sections):
        words = struct.iter_unpack("<Q", kernel.read(section.start, len(section) // 8 * 8))
        for slot, (word,) in zip(count(section.start, 8), words):
            if word >= kernel.text_start and not any(slot in area for area in ignored):
                taken.add(word)
    return taken


def _make(kernel: KernelImage) -> KernelGraph:
    index = {function.address: number for number, function in enumerate(kernel.functions)}
    graph, handlers = CallGraph(kernel), _handlers(kernel)
    graph.add_static_call_updates()
    return KernelGraph(
        callees=[
            [] if f.name in DISPATCHERS else sorted(index[c.address] for c in graph.callees(f))
            for f in kernel.functions
        ],
        handlers=[index[address] for address in handlers],
        address_taken=sorted(
            index[a] for a in _addresses_taken(kernel, len(handlers)) if a and a in index
        ),
    )


def graph_of(kernel: KernelImage, cache: Path | None = None) -> KernelGraph:
    """With a `cache` folder, a graph is made once for each build, set of modules, and release of
    this package."""
    if cache is None:
        return _make(kernel)
    makers = (Path(__file__).with_name(f"{name}.py").read_bytes() for name in MAKERS)
    modules = (module.build_id.encode() for module in kernel.modules.values())
    version = hashlib.sha256(b"".join([*makers, *modules])).hexdigest()[:12]
    path = cache / f"{kernel.build_id}-{version}.json"
    with suppress(IsvError):
        return read_json(path, KernelGraph, MAX_BYTES, str(path))
    graph = _make(kernel)
    cache.mkdir(parents=True, exist_ok=True)
    write_file(path, graph.model_dump_json())
    return graph
