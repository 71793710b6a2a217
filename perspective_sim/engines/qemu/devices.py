"""The state of a guest's devices, from a migration stream. Its end describes its own fields."""

import json
import re
import struct
from io import SEEK_CUR, BytesIO
from typing import Any

from perspective_sim.errors import RunError

Fields = dict[str, int]  # by a path such as "env.segs.1.base"

VERSION_BYTES = 4
BEFORE_DESCRIPTION = re.compile(rb'(?s).*\x06\0...(?=\{")')  # a section's type, and its length


def _read_fields(data: BytesIO, layout: dict[str, Any], prefix: str, found: Fields) -> None:
    for field in layout["fields"]:
        name = prefix + field["name"] + (f".{field['index']}" if "index" in field else "")
        items = [f"{name}.{i}" for i in range(field.get("array_len", 0))] or [name]
        for item in items:
            inner = field.get("struct", field)
            if "fields" in inner:
                _read_fields(data, inner, item + ".", found)
            else:
                found[item] = int.from_bytes(data.read(field["size"]))
    for subsection in layout.get("subsections", []):
        _, name_length = data.read(2)
        data.seek(name_length + VERSION_BYTES, SEEK_CUR)
        _read_fields(data, subsection, prefix, found)


def read(stream: bytes, name: str) -> list[Fields]:
    """Each device of that name."""
    before = BEFORE_DESCRIPTION.match(stream)
    if before is None:
        raise RunError("this QEMU does not describe its migration stream")
    end = before.end()
    found: list[Fields] = []
    for layout in json.loads(stream[end:])["devices"]:
        if layout["name"] == name:
            header = bytes([len(name)]) + name.encode() + struct.pack(">I", layout["instance_id"])
            data = BytesIO(stream)
            data.seek(stream.rindex(header, 0, end) + len(header) + VERSION_BYTES)
            found.append({})
            _read_fields(data, layout, "", found[-1])
    return found
