"""The system calls that are found in programs which are compiled here."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import isvgen
from archives import Link, docker_files, tar
from isvgen import IsvError
from perspective_sim.build import radare2

SOURCES = Path(__file__).parent / "programs"
MADE = {"sendfile", "kcmp", "membarrier", "getcpu", "ioprio_get", "syslog", "exit_group"}
ONLY_ELSEWHERE_IN_LIBC = {"mount", "reboot", "ptrace", "swapon"}
HOST = isvgen.FolderRoot(Path("/"))


def compiled(target, source, *flags):
    subprocess.run(["gcc", "-O2", "-o", target, SOURCES / source, *flags], check=True)
    return str(target)


def calls(program, *modules, root=HOST):
    return isvgen.reachable_calls(root, [program], modules, radare2.get())


@pytest.fixture
def library(tmp_path):
    return compiled(tmp_path / "libown.so", "library.c", "-shared", "-fPIC", "-s")


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -s -O0", "-static -s", "-static-pie -fno-plt"])
def test_calls_are_found_through_libc_wrappers_and_pointers(tmp_path, flags):
    found = calls(compiled(tmp_path / "main", "main.c", *flags.split()))
    assert found.names >= MADE
    assert not found.names & ONLY_ELSEWHERE_IN_LIBC
    assert not [site for site in found.unresolved if "main" in site.rpartition("/")[2][5:]]


def test_only_the_reachable_functions_of_a_library_count(tmp_path, library):
    linking = ("-DWITH_LIBRARY", f"-L{tmp_path}", "-lown", "-Wl,-rpath,$ORIGIN")
    program = compiled(tmp_path / "main", "main.c", *linking)
    assert calls(program).names & {"mincore", "swapoff"} == {"mincore"}
    Path(library).unlink()
    with pytest.raises(IsvError, match=r"needs the library 'libown\.so'"):
        calls(program)


def test_all_of_a_named_module_counts(tmp_path, library):
    program = compiled(tmp_path / "main", "main.c")
    assert calls(program, library).names - calls(program).names == {"mincore", "swapoff"}


def test_a_number_that_is_no_constant_is_reported(tmp_path):
    plain = calls(compiled(tmp_path / "main", "main.c"))
    found = calls(compiled(tmp_path / "main", "main.c", "-DNUMBER_FROM_INPUT"))
    [site] = set(found.unresolved) - set(plain.unresolved)
    assert str(tmp_path / "main") in site


@pytest.mark.skipif(not shutil.which("go"), reason="there is no Go compiler")
def test_a_stripped_go_program(tmp_path):
    build = ["go", "build", "-ldflags=-s -w", "-o", tmp_path / "main", SOURCES / "main.go"]
    subprocess.run(build, check=True, cwd=tmp_path, env={**os.environ, "CGO_ENABLED": "0"})
    found = calls(str(tmp_path / "main"))
    assert found.names >= {"sendfile", "ioprio_get", "syslog", "futex", "clone"}
    assert not found.names & {"reboot", "swapon"}


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="there is no musl-gcc")
@pytest.mark.skipif(not shutil.which("strace"), reason="there is no strace")
@pytest.mark.parametrize("flags", ["-O2", "-O2 -static", "-Os -static -s"])
def test_a_musl_program_makes_no_call_that_was_not_found(tmp_path, flags):
    program, log = tmp_path / "busy", tmp_path / "log"
    subprocess.run(["musl-gcc", *flags.split(), "-o", program, SOURCES / "busy.c"], check=True)
    subprocess.run(["strace", "-f", "-o", log, program], check=True, capture_output=True)
    made = set(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.MULTILINE))
    assert made >= {"arch_prctl", "set_tid_address", "setuid", "setresgid"}
    found = calls(str(program)).names
    assert made - found == set()
    assert not found & ONLY_ELSEWHERE_IN_LIBC


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="there is no musl-gcc")
def test_musls_dynamic_linker_is_its_c_library(tmp_path, saved):
    subprocess.run(["musl-gcc", "-o", tmp_path / "busy", SOURCES / "busy.c"], check=True)
    loader = "/lib/ld-musl-x86_64.so.1"
    files = {"busy": (tmp_path / "busy").read_bytes(), loader: Path(loader).read_bytes()}
    with isvgen.open_root(saved(tar(files))) as root:
        assert calls("/busy", root=root).names >= {"arch_prctl", "set_tid_address", "setuid"}


def test_an_image_names_its_programs_and_has_its_own_libraries(tmp_path, saved):
    program = Path(compiled(tmp_path / "main", "main.c")).read_bytes()
    script = {"start": b"#!/usr/bin/env shell\r\n", "bin/shell": Link("main"), "bin/main": program}
    script["usr/bin/env"] = program
    image = docker_files([tar(script)], Entrypoint=["/start"], Cmd=["main", "--flag"])
    with isvgen.open_root(saved(tar(image))) as root:
        assert isvgen.default_programs(root) == ["/usr/bin/env", "/bin/shell", "/bin/main"]
        with pytest.raises(IsvError, match=r"needs the library 'libc\.so\.6'"):
            calls("main", root=root)


def test_what_is_no_x86_64_program_is_refused_with_the_cause(tmp_path, saved):
    whole = Path(compiled(tmp_path / "main", "main.c")).read_bytes()
    for content, cause in [
        (b"", "is empty"),
        (b"#!/bin/sh\n", "is a script"),
        (b"MZ\x90\0", "must be an x86-64 ELF program"),
        (whole[:18] + b"\xb7\0" + whole[20:], "is for 64-bit AArch64"),
        (whole[:3000], "damaged or incomplete"),
        (Path(compiled(tmp_path / "main.o", "main.c", "-c")).read_bytes(), "no program"),
    ]:
        with pytest.raises(IsvError, match=cause):
            calls(str(saved(content)))
