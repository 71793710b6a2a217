"""The ISV file: JSON, with a function on each line so that views diff well."""

import json
from pathlib import Path

from isvgen.document import read_document
from isvgen.output import write_file
from isvgen.view import Isv

FORMAT = "perspective-isv"
VERSION = 2  # which adds holes. A view that has none is written as version 1.
MAX_BYTES = 64 << 20


def dumps(isv: Isv) -> str:
    version = VERSION if any(member.holes for member in isv.functions) else 1
    header = {"format": FORMAT, "version": version, **isv.model_dump(exclude={"functions"})}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in header.items()]
    records = (member.model_dump(exclude_defaults=True) for member in isv.functions)
    members = ",\n".join(f"    {json.dumps(record)}" for record in records)
    return "\n".join(["{", *lines, '  "functions": [', members, "  ]", "}", ""])


def save(isv: Isv, path: Path) -> None:
    write_file(path, dumps(isv))


def load(path: Path) -> Isv:
    return read_document(path, Isv, FORMAT, VERSION, MAX_BYTES, any_case=True)
