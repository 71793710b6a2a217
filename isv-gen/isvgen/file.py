"""The ISV file: JSON, with a function on each line so that views diff well."""

import json
from pathlib import Path

from isvgen.document import read_document
from isvgen.output import write_file
from isvgen.view import Isv

FORMAT = "perspective-isv"
VERSION = 1
MAX_BYTES = 64 << 20


def dumps(isv: Isv) -> str:
    header = {"format": FORMAT, "version": VERSION, **isv.model_dump(exclude={"functions"})}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in header.items()]
    members = ",\n".join(f"    {json.dumps(member.model_dump())}" for member in isv.functions)
    return "\n".join(["{", *lines, '  "functions": [', members, "  ]", "}", ""])


def save(isv: Isv, path: Path) -> None:
    write_file(path, dumps(isv))


def load(path: Path) -> Isv:
    return read_document(path, Isv, FORMAT, VERSION, MAX_BYTES, any_case=True)
