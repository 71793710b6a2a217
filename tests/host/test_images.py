"""From an image and Docker's options to a container, without running it."""

import json
import os
import subprocess
import threading

import pytest

from archives import Link, docker_files, tar
from isvgen import IsvError
from perspective_sim.build import e2fsprogs
from perspective_sim.cli.main import main
from perspective_sim.config.container import User
from perspective_sim.errors import InputError
from perspective_sim.guest.images import disks, ext4, runtime, seccomp, users
from perspective_sim.guest.images.runtime import Changes, ClientOptions, image_workload
from perspective_sim.guest.neighbours import load_neighbours

PASSWD = "root:x:0:0::/root:/bin/sh\r\n\r\n# ours\r\napp:x:70:71::/home/app:/bin/sh\r\n"
GROUP = "app:x:71:\nlogs:x:4:other,app\nstaff:x:50:\n"
FILES = {"bin/entry": b"", "bin/job": b"", "bin/other": b"", "etc/passwd": PASSWD.encode()}


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "image.tar"
    layout = docker_files([tar(FILES)], Entrypoint=["entry"], Cmd=["job", "1"], User="app")
    path.write_bytes(tar(layout))
    return path


def read_from(disk, request):
    words, environment = e2fsprogs.command("debugfs")
    command = [*words, "-R", request, disk.file]
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", User(0, (0,), "/root")),
        ("app", User(70, (71, 4), "/home/app")),
        ("70", User(70, (71, 4), "/home/app")),
        ("app:staff", User(70, (50,), "/home/app")),
        ("1000", User(1000, (0,), "/")),
        ("1000:1001", User(1000, (1001,), "/")),
    ],
)
def test_a_user_is_read_as_docker_reads_it(given, expected):
    assert users.look_up(given, PASSWD, GROUP, "image") == expected


@pytest.mark.parametrize(
    ("changes", "command"),
    [
        (Changes(), ("entry", "job", "1")),
        (Changes(["other"]), ("entry", "other")),
        (Changes(entrypoint="other"), ("other",)),
        (Changes(["job", "2"], entrypoint=""), ("job", "2")),
    ],
)
def test_the_command_follows_the_entry_point(image, changes, command):
    assert image_workload(image, changes).containers["workload"].command == command


def test_a_client_has_the_variables_but_no_entry_point(image):
    workload = image_workload(image, Changes(user="0", env=["A=b=c"]), ClientOptions(["other"]))
    server, client = workload.containers.values()
    assert (server.user.id, client.user.id, client.command) == (0, 70, ("other",))
    assert server.environment["A"] == client.environment["A"] == "b=c"


def test_a_program_may_be_in_a_volume(image, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/mine").write_text("text")
    changes = Changes(entrypoint="/opt/new/mine", volumes=[f"{tmp_path}/tools:/opt/new/"])
    container = image_workload(image, changes).containers["workload"]
    with runtime.root_of(container) as root:
        assert root.file("/opt/new/mine").read_text() == "text"
        assert {"/bin/job", "/opt/new/mine"} <= dict(root.walk()).keys()
    assert "User:    70   Group:    71" in read_from(container.volumes[0].disk, "stat /volume/mine")


def test_an_image_is_unpacked_once_and_again_only_if_it_changes(image, monkeypatch):
    written, write = [], ext4.write
    monkeypatch.setattr(ext4, "write", lambda *arguments: written.append(write(*arguments)))
    first = image_workload(image).containers["workload"].disk
    assert image_workload(image, Changes(["other"])).containers["workload"].disk == first
    assert len(written) == 1
    before = image.stat()
    image.write_bytes(image.read_bytes().replace(b"/home/app", b"/home/new"))
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert image_workload(image).containers["workload"].user.home == "/home/new"


def test_a_change_deep_in_a_folder_is_noticed(tmp_path):
    (file := tmp_path / "a/b/file").parent.mkdir(parents=True)
    for text in ("first", "second"):
        file.write_text(text)
        assert read_from(disks.of_image(tmp_path).disk, "cat /a/b/file") == text


def test_the_same_files_give_the_same_disk_even_through_a_pipe(image, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[image.read_bytes()], daemon=True).start()
    piped, plain = disks.of_image(pipe).disk, disks.of_image(image).disk
    assert piped.file != plain.file
    assert repr(piped) == repr(plain)
    assert piped.source.read_bytes() == image.read_bytes()


def test_holes_take_no_room_and_odd_names_are_kept(tmp_path):
    with (tmp_path / 'last "log"').open("wb") as file:
        file.seek(300 << 30)
        file.write(b"end")
    (tmp_path / os.fsdecode(b"\xff\nname")).write_text("odd")
    disk = disks.of_image(tmp_path).disk
    assert disk.size == disks.LEAST_BYTES
    assert f"Size: {(300 << 30) + 3}" in read_from(disk, 'stat "/last ""log"""')
    assert read_from(disk, os.fsdecode(b'cat "/\xff\nname"')) == "odd"


def test_many_small_files_and_long_links_fit(tmp_path):
    files = {f"{number // 100}/{number:0200}": b"1" for number in range(3000)}
    links = {f"links/{number}": Link("x" * 1000) for number in range(500)}
    (tmp_path / "root.tar").write_bytes(tar(files | links))
    assert read_from(disks.of_image(tmp_path / "root.tar").disk, f"cat /29/{2999:0200}") == "1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--user nobody", "has no user 'nobody'"),
        ("--user app:wheel", "has no group 'wheel'"),
        ("--entrypoint absent", "has no program 'absent'"),
        ("--entrypoint=", "does not say what to run"),
        ("--env =1", "want NAME=VALUE"),
        ("--volume .:relative", "with an absolute PATH"),
        ("--volume .:/", "other than /"),
        ("--volume .:/a:readonly", "'readonly' is no mode"),
        ("--volume data:/a", "Write ./data"),
        ("--volume ./absent:/a", "no file or folder absent"),
        ("--volume /dev/null:/a", "neither a file nor a folder"),
        ("-v ./image.tar:/a -v /a/", "two volumes are to be mounted on /a"),
        ("--ready job", "--ready needs --client"),
        ("--client job --ready absent", "has no program 'absent'"),
        ("--client job --client-image absent.tar", "no file or folder absent.tar"),
        ("--neighbour ngnix", "did you mean 'nginx'"),
        ("--neighbour nginx:100 --neighbour redis:100", "the limit is 127"),
        ("--neighbour ./absent.tar", "absent.tar"),
    ],
)
def test_refusals(image, options, cause, monkeypatch, capsys):
    monkeypatch.chdir(image.parent)
    assert main(["run", "--image", image.name, *options.split()]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in image.parent.iterdir()] == [image.name]


def test_an_option_of_images_needs_one(capsys):
    assert main(["run", "redis", "--env", "A=1"]) == 2
    assert "--env needs --image" in capsys.readouterr().err


def test_a_neighbour_is_a_workload_or_an_image(image):
    names = [each.name for each in load_neighbours(["NGINX:2", str(image), f"{image}:2"])]
    assert names == ["nginx", "nginx", "image", "image", "image"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"action": "SCMP_ACT_NOTIFY"}, "no agent to notify"),
        ({"args": [{"index": 6, "op": "SCMP_CMP_EQ"}]}, "args: index"),
        ({"args": [{"index": 0, "op": "SCMP_CMP_LIKE"}]}, "args: op"),
    ],
)
def test_a_profile_that_cannot_be_enforced_is_refused(tmp_path, rule, cause):
    rules = [{"names": ["read"], "action": "SCMP_ACT_ALLOW"} | rule]
    path = tmp_path / "profile.json"
    path.write_text(json.dumps({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": rules}))
    with pytest.raises((InputError, IsvError), match=cause):
        seccomp.filter_of(path)
