import json
import os
import subprocess
from pathlib import Path

import pytest

from isvgen import Isv, KernelIdentity, KernelImage, Member
from perspective_sim.cli.main import main
from perspective_sim.views import static_analysis


@pytest.fixture
def isv():
    kernel = KernelIdentity(build_id="ab" * 20, release="6.1.0", text_bytes=4096, functions=40)
    functions = (
        Member(name="vfs_read", offset=16, size=32, reason="traced"),
        Member(name="vfs_read.cold", offset=48, size=8, reason="untraceable: called by vfs_read"),
        Member(name="entry_SYSCALL_64", offset=1024, size=100, reason="entry"),
    )
    return Isv(kernel=kernel, kind="dynamic", origin="a test", functions=functions)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Puts text or bytes in a file. One file serves all the examples of a property test."""
    path = tmp_path_factory.mktemp("saved") / "file"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def piped():
    """Puts a little text in a pipe, and gives its path, as the shell's <(...) does."""
    ends = []

    def pipe(content):
        reading, writing = os.pipe()
        ends.append(reading)
        with os.fdopen(writing, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return Path(f"/dev/fd/{reading}")

    yield pipe
    for end in ends:
        os.close(end)


@pytest.fixture(scope="session")
def tiny_kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "vmlinux"
    flags = ["-O1", "-g1", "-nostdlib", "-static", "-no-pie", "-Wl,--build-id,--entry=sys_limit"]
    flags += ["-Wl,--defsym=_stext=ADDR(.text),--defsym=_etext=ADDR(.text)+SIZEOF(.text)"]
    tables = ["__start_mcount_loc", "__stop_mcount_loc", "__start___jump_table"]
    tables += ["__stop___jump_table", "__alt_instructions", "__alt_instructions_end"]
    tables += ["__entry_text_start", "__entry_text_end"]
    flags += [f"-Wl,--defsym={name}=linux_banner" for name in tables]  # each is empty
    subprocess.run(
        ["gcc", *flags, Path(__file__).with_name("tiny_kernel.c"), "-o", path], check=True
    )
    return KernelImage(path)


@pytest.fixture
def run_isv(tiny_kernel, tmp_path, monkeypatch, capsys):
    """Runs an `isv` command on the tiny kernel, in a scratch folder, and gives its JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(static_analysis, "graph_cache", lambda: tmp_path / ".cache")

    def run(words, status=0, vmlinux=tiny_kernel.path):
        assert main(["isv", *words.split(), "--json", "--vmlinux", str(vmlinux)]) == status
        return json.loads(capsys.readouterr().out)

    return run
