"""A good input for each reader. As a program, it writes them to FOLDER/READER/seed."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parent.parent
sys.path.insert(0, str(TESTS))

from archives import Link, docker_files, tar  # noqa: E402


def program():
    with tempfile.TemporaryDirectory() as scratch:
        small = ("-O2", "-Wl,-z,noseparate-code", "-o", f"{scratch}/main")
        subprocess.run(["gcc", *small, TESTS / "isv_gen/programs/main.c"], check=True)
        return Path(scratch, "main").read_bytes()


def module():
    with tempfile.TemporaryDirectory() as scratch:
        flags = ("-DNAME=disk", '-DRELEASE="6.1"', "-r", "-nostdlib", "-no-pie", "-Wl,--build-id")
        source = TESTS / "isv_gen/tiny_module.c"
        subprocess.run(["gcc", *flags, source, "-o", f"{scratch}/disk.ko"], check=True)
        return Path(scratch, "disk.ko").read_bytes()


def seeds():
    layer = tar({"bin/sh": b"\x7fELF", "start": b"#!/bin/sh\n", "l": Link("bin"), "l/.wh.x": b""})
    rule = {"names": ["read"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_KILL"]}}
    return {
        "isv": (TESTS / "isv_gen/version-1.isv").read_bytes(),
        "ftrace": b"# entries-in-buffer/entries-written: 2/2\n"
        b" a b-41 [001] d..1. 12.000001: vfs_read <-ksys_read\n 1) a-41 | 0.250 us | fput();\n",
        "strace": b"[pid 12] 10:00:00.1 read(0, <unfinished ...>\n13 <... futex resumed>) = 0\n",
        "seccomp": json.dumps({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [rule]}).encode(),
        "gadgets": b'pc;pc_symbol;transmitter\n0x10;vfs_read;"TransmitterType.LOAD"\n'
        b"> a.c:1 fput()\n> warn: potential spectre issue 'x'\n"
        b"== Covert channel 1: MDS\n== Function Offset: f+0x1/0x9\nvfs_write\n",
        "image": tar(docker_files([layer.rstrip(b"\0") + bytes(1024)], Cmd=["/start"])),
        "program": program(),
        "module": module(),
    }


if __name__ == "__main__":
    for name, content in seeds().items():
        Path(sys.argv[1], name).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], name, "seed").write_bytes(content)
