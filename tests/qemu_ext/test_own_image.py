"""An image that a container runtime starts is the same in our guest."""

import gzip
import json
import os
import tarfile
from pathlib import Path

import pytest

import isvgen
from archives import Link, docker_files, tar
from perspective_sim.cli.main import main
from perspective_sim.guest import rootfs
from perspective_sim.results import metrics, record

pytestmark = pytest.mark.guest

ACCOUNTS = {
    "etc/passwd": b"root:x:0:0::/root:/bin/sh\napp:x:70:71::/home/app:/bin/sh\n",
    "etc/group": b"app:x:71:\nlogs:x:4:other,app\n",
}
SERVER = "mkdir /www; echo served by $HOSTNAME >/www/page; exec httpd -f -h /www"


@pytest.fixture(scope="module")
def busybox(tmp_path_factory):
    """A layer with a shell, and probe.c."""
    probe = tmp_path_factory.mktemp("probe") / "probe"
    rootfs.add_compiled([Path(__file__).with_name("probe.c")], probe)
    program = (rootfs.busybox().root / "bin/busybox").read_bytes()
    applets = {f"bin/{name}": Link("busybox") for name in ("sh", "wget", "httpd", "true")}
    return tar({"bin/busybox": program, "bin/probe": probe.read_bytes(), **applets, **ACCOUNTS})


@pytest.fixture(scope="module")
def plain(busybox, tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "plain.tar"
    path.write_bytes(tar(docker_files([busybox], Entrypoint=["sh", "-ec"])))
    return path


def run(image, out, *arguments, schemes="unsafe", status=0):
    options = ["--image", image, "--scheme", schemes, "--boots", 1, "--out", out, *arguments]
    assert main(["run", *map(str, options)]) == status
    return record.load(out)


def test_the_command_has_what_a_runtime_gives_it(busybox, tmp_path, monkeypatch):
    script = b"""#!/bin/sh
    echo "$@" "$PWD" "$(id -u) $(id -G)" "$HOME"
    env | grep -v '^PATH=\\|PWD=\\|^SHLVL=\\|^_=' | sort | xargs
    cat /run/app.pid /etc/pid /data/in/file /etc/one.conf
    stat -c '%s %Y' '/var/log/last log' /data/in/file
    dd if=/var/log/twin bs=1 skip=1048575 count=7 status=none | tr '\\0' . && echo
    echo changed >/data/in/file && echo first >/data/in/file && touch -d @1234567 /data/in/file
    touch /read-only/new 2>&1
    awk '$2 ~ "^/($|var|dev/|sys$|proc)" { print $2, $3 }' /proc/mounts | xargs
    hostname -i >/dev/shm/address && cat /dev/shm/address >>/dev/stdout
    """
    lower = {
        "run": None,
        "var/run": Link("/run"),
        "etc/pid": Link("../../../run/app.pid"),
        "etc/hosts": Link("/nowhere"),
        "dev/tty": Link("", tarfile.CHRTYPE),
        "tty": Link("dev/tty", tarfile.LNKTYPE),
        "var/log/last log": bytes(1 << 20) + b"login" + bytes(129 << 20),
        "var/log/twin": Link("var/log/last log", tarfile.LNKTYPE),
    }
    upper = {"var/run/app.pid": b"7", "my app/start it": script}
    process = {
        "Entrypoint": ["/my app/start it"],
        "Cmd": ["unused"],
        "WorkingDir": "/my work",
        "User": "app",
        "Env": ["KEPT=1", "CHANGED=1"],
        "Volumes": {"/var/My Data": {}},
    }
    image, data = tmp_path / "my image.tar", tmp_path / "my data"
    layers = [busybox, gzip.compress(tar(lower), 1), tar(upper)]
    image.write_bytes(tar(docker_files(layers, **process)))
    data.mkdir()
    (data / "file").write_text("first\n")
    os.utime(data / "file", (0, 1234567))
    monkeypatch.setenv("PASSED", "on")
    mounts = (f"{data}:/data/in", f"{data}:/read-only:ro", f"{data}/file:/etc/one.conf")
    options = ["--command", "'$(one)' two", "-e", "CHANGED=2", "--env", "PASSED", "-e", "ABSENT"]
    run(image, tmp_path / "out", *options, *(f"--volume={each}" for each in mounts))
    assert (tmp_path / "out/unsafe/output.txt").read_text().splitlines() == [
        "$(one) two /my work 70 71 4 /home/app",
        "CHANGED=2 HOME=/home/app HOSTNAME=workload KEPT=1 PASSED=on",
        "77first",
        "first",
        "136314885 0",
        "6 1234567",
        ".login.",
        "touch: /read-only/new: Read-only file system",
        "/ overlay /proc proc /sys sysfs /dev/pts devpts /dev/shm tmpfs /dev/mqueue mqueue "
        "/var/My040Data tmpfs",
        "127.0.0.1",
    ]
    assert (data / "file").stat().st_mtime == 1234567


def test_what_is_read_from_the_disk_is_the_containers_own(busybox, tmp_path):
    image, pages = tmp_path / "image.tar", 4096
    image.write_bytes(tar(docker_files([busybox, tar({"data": b"1" * 4096 * pages})])))

    def owned(name):
        command = ("--command", f"sh -c 'cat /{name} >/dev/null'")
        result = run(image, tmp_path / name.replace("/", ""), *command, schemes="control-empty")
        return result.schemes["control-empty"].totals["domain_pages_granted"]

    assert owned("data") - owned("etc/group") == pytest.approx(pages, rel=0.05)


def test_a_program_reads_the_time_of_its_own_scheme(plain, tmp_path):
    result = run(plain, tmp_path, "--command", "'probe time'", "--size", "trace", schemes="fence")
    printed = {}
    for scheme, found in result.schemes.items():
        stamps, nanoseconds, slept = map(int, found.output.split())
        # The rest of the command is its start and its end.
        assert 0.9 < stamps / found.tests["command"].cycles < 1
        assert 2 * nanoseconds == pytest.approx(stamps, rel=0.01)
        assert 20_000_000 <= slept < 20_200_000
        printed[scheme] = stamps
    overhead = metrics.of_scheme(result, "fence")["all"]["overhead_pct"]
    assert 100 * (printed["fence"] / printed["unsafe"] - 1) == pytest.approx(overhead, abs=2)
    assert overhead > 10


def test_a_client_shares_only_the_loopback_and_stays_out_of_the_servers_view(plain, tmp_path):
    client = "sh -c 'wget -qO- http://localhost/page; ls /www 2>&1; probe priority'"
    options = ("--command", f"'{SERVER}'", "--client", client)
    result = run(plain, tmp_path / "out", *options, schemes="perspective")
    expected = "served by workload\nls: /www: No such file or directory\n"
    assert result.schemes["perspective"].output == expected
    assert metrics.of_scheme(result, "perspective")["all"]["holds_isv_outside_pki"] < 2

    view = tmp_path / "server.isv"
    assert main(["isv", "trace", "--image", str(plain), *options, "-o", str(view)]) == 0
    names = {member.name for member in isvgen.load(view).functions}
    assert "__x64_sys_listen" in names
    assert not names & {"__x64_sys_connect", "__x64_sys_getpriority", "__x64_sys_mount"}


def test_the_client_waits_until_ready_succeeds(plain, tmp_path):
    late = SERVER.replace("echo", "(usleep 300000; echo").replace("page;", "page) &")
    fetch = "wget -qO- http://localhost/page"
    options = ("--command", f"'{late}'", "--client", fetch)
    early = run(plain, tmp_path / "early", *options, status=1).failures["unsafe"]
    assert early.startswith("the client ended with status 1")
    assert "404 Not Found" in early
    result = run(plain, tmp_path / "out", *options, "--ready", fetch)
    assert result.schemes["unsafe"].output == "served by workload\n"


@pytest.mark.parametrize(
    ("options", "causes"),
    [
        (
            ["--command", "'echo last words; probe io_uring'"],
            ["the container ended with status 1", "> last words", "CONFIG_IO_URING=y"],
        ),
        (["--command", "true", "--client", "true"], ["the container ended before its client"]),
        (["--command", "'echo @perspective exit 0; kill -9 $$'"], ["was killed: Killed"]),
    ],
)
def test_a_failure_shows_its_cause(plain, tmp_path, options, causes):
    error = run(plain, tmp_path, *options, status=1).failures["unsafe"]
    assert [cause for cause in causes if cause not in error] == []


def test_a_seccomp_profile_is_enforced(plain, tmp_path):
    rule = {"names": ["getpriority"], "action": "SCMP_ACT_ERRNO", "errnoRet": 33}
    second_argument = {"index": 1, "value": 1, "op": "SCMP_CMP_EQ"}
    profile = {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule | {"args": [second_argument]}]}
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    command = ("--command", "'probe priority; probe priority-of-init 2>&1 || true'")
    assert run(plain, tmp_path / "free", *command).schemes["unsafe"].output == ""
    confined = run(plain, tmp_path / "out", *command, "--seccomp", tmp_path / "profile.json")
    assert confined.schemes["unsafe"].output.count("Numerical argument out of domain") == 1


def test_a_server_can_be_a_neighbour_though_it_never_ends(busybox, plain, tmp_path):
    server = tmp_path / "server.tar"
    server.write_bytes(tar(docker_files([busybox], Cmd=["sh", "-c", SERVER])))
    options = ("--command", "true", "--neighbour", f"{server}:2", "--time-limit", 300)
    result = run(plain, tmp_path / "out", *options, schemes="perspective")
    assert result.inputs.neighbours == [str(server)] * 2
    assert result.schemes["perspective"].totals["domain_view_id"] == 3
