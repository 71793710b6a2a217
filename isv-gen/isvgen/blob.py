"""An ISV as the kernel takes it: struct perspective_isv_blob of <linux/perspective.h>."""

import struct

from isvgen.errors import IsvError
from isvgen.view import Isv

MAGIC = b"PERSPISV"
VERSION = 1
MAX_BYTES = 1 << 20
HEADER = struct.Struct("<8sI20sI")
RANGE = struct.Struct("<II")


def pack(isv: Isv) -> bytes:
    ranges = isv.extents()
    header = HEADER.pack(MAGIC, VERSION, bytes.fromhex(isv.kernel.build_id), len(ranges))
    blob = header + b"".join(RANGE.pack(*bounds) for bounds in ranges)
    if len(blob) > MAX_BYTES:
        raise IsvError(f"the ISV has {len(ranges):,} ranges: over the kernel's limit of 1 MB")
    return blob
