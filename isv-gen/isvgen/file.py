"""The ISV file: JSON, with a function on each line so that views diff well."""

import json
from collections.abc import Iterable
from pathlib import Path

from isvgen.document import read_document
from isvgen.output import write_file
from isvgen.view import Isv

FORMAT = "perspective-isv"
# 2 adds holes, and 3 modules and BPF programs. A view is written in the first that can hold it.
VERSION = 3
MAX_BYTES = 64 << 20
LISTS = ("modules", "functions")  # with a record on each line


def dumps(isv: Isv) -> str:
    has_holes = any(member.holes for member in isv.functions)
    version = VERSION if isv.modules or isv.bpf_programs else 2 if has_holes else 1
    entries = [f'  "format": "{FORMAT}"', f'  "version": {version}']
    for key, value in isv.model_dump(exclude_defaults=True).items():
        text = json.dumps(value) if key not in LISTS else _on_lines(value)
        entries.append(f"  {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _on_lines(records: Iterable[object]) -> str:
    return "[\n" + ",\n".join(f"    {json.dumps(record)}" for record in records) + "\n  ]"


def save(isv: Isv, path: Path) -> None:
    write_file(path, dumps(isv))


def load(path: Path) -> Isv:
    return read_document(path, Isv, FORMAT, VERSION, MAX_BYTES, any_case=True)
