"""A program in a file, as a case for `leak-test`."""

import json
from pathlib import Path

from isvgen.document import read_document
from perspective_sim.errors import InputError
from perspective_sim.files import write_whole
from perspective_sim.studies.fuzz.program import Program
from perspective_sim.studies.fuzz.secrecy import secrets_of

FORMAT, VERSION = "perspective-leak-case", 1
MAX_BYTES = 256 << 10


def save(program: Program, path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, **program.model_dump()}
    write_whole(path, json.dumps(document, indent=1) + "\n")


def load(path: Path) -> Program:
    program = read_document(path, Program, FORMAT, VERSION, MAX_BYTES, any_case=True)
    if not secrets_of(program):
        raise InputError(f"{path}: under its threats no call has a secret, so it cannot leak")
    return program
