"""A fuzz target for the readers of users' files. Each may answer or raise IsvError, and no more.

python tests/fuzz/readers.py READER CORPUS_FOLDER -max_total_time=600     # needs atheris
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def readers():
    import isvgen
    from isvgen.module import Module
    from isvgen.program.binary import Binary
    from isvgen.program.code import Code
    from isvgen.program.numbers import Tracer
    from isvgen.program.reach import Reach

    def image(path):
        with isvgen.open_root(path) as root:
            return isvgen.default_programs(root)

    def program(path):
        reach = Reach([Code(Binary("program", path))], [])
        return [Tracer(reach).numbers(site) for site in reach.syscalls]

    def module(path):
        found = Module(path)
        found.place(1 << 20, lambda _: None)
        return [found.read(function.address, function.size) for function in found.functions]

    found = {
        "isv": lambda path: isvgen.pack(isvgen.load(path)),
        "ftrace": lambda path: (isvgen.read_ftrace(path), isvgen.read_ftrace(path, ["41"])),
        "strace": isvgen.read_strace,
        "seccomp": isvgen.read_seccomp,
        "gadgets": lambda path: isvgen.read_gadgets([path]),
        "image": image,
        "program": program,
        "module": module,
    }
    return {name: suppressing(read, isvgen.IsvError) for name, read in found.items()}


def suppressing(read, refusal):
    def feed(path):
        with suppress(refusal):
            return read(path)

    return feed


def main():
    import atheris

    with atheris.instrument_imports(include=["isvgen"]):
        feed = readers()[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "input")

        def one(data):
            path.write_bytes(data)
            feed(path)

        atheris.Setup(sys.argv, one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
