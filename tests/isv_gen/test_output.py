"""What -o and write_file do to what is already there."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import isvgen
from isvgen import write_file
from perspective_sim.cli.main import main
from perspective_sim.paths import WORKLOADS


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_file_keeps_its_mode_and_owner(file, mode):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(file, *owner)
    file.chmod(mode)
    write_file(file, "new")
    now = file.stat()
    assert (file.read_text(), stat.S_IMODE(now.st_mode)) == ("new", mode)
    assert (now.st_uid, now.st_gid) == owner


@pytest.mark.parametrize("make", [Path.symlink_to, Path.hardlink_to])
def test_a_link_stays_a_link(file, make):
    make(link := file.with_name("link"), file)
    write_file(link, "new")
    assert (file.read_text(), link.samefile(file)) == ("new", True)
    assert sorted(file.parent.iterdir()) == [file, link]


def test_a_link_to_nothing_gets_its_file(tmp_path):
    (tmp_path / "link").symlink_to("absent")
    write_file(tmp_path / "link", "new")
    assert (tmp_path / "absent").read_text() == "new"


def test_a_fifo_is_written_to(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(fifo, "new")
        assert (reader.read(), fifo.is_fifo()) == ("new", True)


def test_a_device_is_written_to():
    near, far = os.openpty()
    device = Path(os.ttyname(far))
    write_file(device, "new")
    assert (os.read(near, 9), device.is_char_device()) == (b"new", True)
    os.close(near)
    os.close(far)


def test_an_open_file_is_written_where_it_stands(file):
    with file.open("a") as log:
        write_file(Path(f"/dev/fd/{log.fileno()}"), "new")
    assert file.read_text() == "oldnew"


def test_an_interrupted_write_loses_nothing(file, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file(file, "new")
    assert file.read_text() == "old"


def test_a_failed_write_is_no_fault_of_the_input(isv, tmp_path, capsys):
    isvgen.save(isv, tmp_path / "view")
    assert main(["isv", "pack", str(tmp_path / "view"), "-o", "/dev/full"]) == 1
    assert "cannot write /dev/full: No space left" in capsys.readouterr().err


def test_standard_output_gets_the_file_alone(isv, tmp_path, capfdbinary):
    isvgen.save(isv, tmp_path / "view")
    assert main(["isv", "pack", str(tmp_path / "view"), "-o", "/dev/fd/1"]) == 0
    printed = capfdbinary.readouterr()
    assert (printed.out, printed.err.splitlines()[-1][:5]) == (isvgen.pack(isv), b"Wrote")


@pytest.mark.parametrize(
    "command",
    [
        "deny sys_poll -o vmlinux",
        "merge view view -o vmlinux",
        "pack view -o link",
        "port view -o view",
        "export view -o view",
        "import found/names -o found/names",
        "prune view --gadgets found -o found/names",
        "static found -o found/names",
        "static --strace view --strace found/names -o found/names",
        "trace --image found -o found/names",
        "trace redis --scheme mine.toml -o mine.toml",
        "trace redis --scheme mine.toml -o found/names",
    ],
)
def test_no_command_overwrites_its_input(run_isv, tiny_kernel, command):
    shutil.copy(tiny_kernel.path, "vmlinux")
    isvgen.save(isvgen.full_view(tiny_kernel), Path("view"))
    Path("link").symlink_to("view")
    Path("found").mkdir()
    Path("found/names").write_text("sys_poll\n")
    Path("mine.toml").write_text('extends = "perspective"\nkernel_sources = ["found"]')
    target = Path(command.split()[-1])
    before = target.read_bytes()
    assert "would be overwritten" in run_isv(command, 2, "vmlinux")["error"]
    assert target.read_bytes() == before


@pytest.mark.parametrize("command", ["link-order", "isv trace", "isv static"])
def test_a_workloads_own_files_are_inputs(tmp_path, capsys, command):
    settings = shutil.copytree(WORKLOADS / "redis", tmp_path / "mine") / "workload.toml"
    assert main([*command.split(), str(settings), "-o", str(settings)]) == 2
    assert "would be overwritten" in capsys.readouterr().err
