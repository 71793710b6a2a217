"""The ISV file: JSON, with a function on each line so that views diff well."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from isvgen.document import read_document
from isvgen.output import write_file
from isvgen.view import Isv

FORMAT = "perspective-isv"
# 2 adds holes, and 3 modules and BPF programs. A view is written in the first that can hold it.
VERSION = 3
MAX_BYTES = 64 << 20


def dumps(isv: Isv) -> str:
    has_holes = any(member.holes for member in isv.functions)
    version = VERSION if isv.modules or isv.bpf_programs else 2 if has_holes else 1
    fields = {"format": FORMAT, "version": version}
    fields |= isv.model_dump(exclude={"modules", "bpf_programs", "functions"})
    entries = {key: json.dumps(value) for key, value in fields.items()}
    entries |= {"modules": _on_lines(isv.modules)} if isv.modules else {}
    entries |= {"bpf_programs": json.dumps(isv.bpf_programs)} if isv.bpf_programs else {}
    entries["functions"] = _on_lines(isv.functions)
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in entries.items()) + "\n}\n"


def _on_lines(records: Iterable[BaseModel]) -> str:
    lines = (f"    {json.dumps(record.model_dump(exclude_defaults=True))}" for record in records)
    return "[\n" + ",\n".join(lines) + "\n  ]"


def save(isv: Isv, path: Path) -> None:
    write_file(path, dumps(isv))


def load(path: Path) -> Isv:
    return read_document(path, Isv, FORMAT, VERSION, MAX_BYTES, any_case=True)
