"""An ISV as the kernel takes it: struct perspective_isv_blob of <linux/perspective.h>."""

import struct

from isvgen.errors import IsvError
from isvgen.view import Extent, Isv

MAGIC = b"PERSPISV"
VERSION, WITH_PARTS = 1, 2  # a kernel without modules reads only the first
MAX_BYTES = 1 << 20
HEADER = struct.Struct("<8sI20sI")
RANGE = struct.Struct("<II")
PART = struct.Struct("<I20sI")
MODULE, BPF = 1, 2
WHOLE: Extent = (0, 0xFFFFFFFF)  # the kernel cuts a range off where the code ends


def _ranges(extents: list[Extent]) -> bytes:
    return b"".join(RANGE.pack(*bounds) for bounds in extents)


def pack(isv: Isv) -> bytes:
    loaded = {(MODULE, m.build_id): extents for m, extents in isv.extents_of_modules().items()}
    loaded |= {(BPF, tag): [WHOLE] for tag in isv.bpf_programs}
    parts = sorted(
        PART.pack(kind, bytes.fromhex(name), len(extents)) + _ranges(extents)
        for (kind, name), extents in loaded.items()
    )
    own, version = isv.extents(), WITH_PARTS if parts else VERSION
    header = HEADER.pack(MAGIC, version, bytes.fromhex(isv.kernel.build_id), len(own))
    blob = b"".join([header, _ranges(own), *parts])
    if len(blob) > MAX_BYTES:
        count = len(own) + sum(map(len, loaded.values()))
        raise IsvError(f"the ISV has {count:,} ranges: over the kernel's limit of 1 MB")
    return blob
