"""The servers and a user's own image, with the views that are made for them."""

import gzip
import shutil
from collections import defaultdict

import pytest

import isvgen
from archives import Link, docker_files, tar
from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import rootfs
from perspective_sim.guest.console import Console
from perspective_sim.paths import WORKLOADS
from perspective_sim.results import metrics, record
from perspective_sim.studies.survey.report import Survey
from perspective_sim.views.of_scheme import domains_of

pytestmark = pytest.mark.guest


def run(out, *arguments, status=0):
    assert main(["run", *map(str, arguments), "--boots", "1", "--out", str(out)]) == status
    return record.load(out)


def script_of_a_copy(folder, server):
    shutil.copytree(WORKLOADS / "servers", folder / "servers")
    return shutil.copytree(WORKLOADS / server, folder / server) / f"run-{server}"


@pytest.mark.parametrize("server", ["nginx", "httpd", "memcached"])
def test_a_server_serves_its_requests(tmp_path, server):
    timing = run(tmp_path, server, "--scheme", "fence").schemes["fence"].tests["get"]
    assert 20_000 < timing.cycles < 1_000_000


def test_a_server_that_does_not_start_fails_its_run_with_its_own_words(tmp_path):
    script = script_of_a_copy(tmp_path, "nginx")
    script.write_text(script.read_text().replace("sendfile on", "sandfile on"))
    error = run(tmp_path / "out", script.parent, "--scheme", "unsafe", status=1).failures["unsafe"]
    assert error.startswith("the container ended with status 1")
    assert 'unknown directive "sandfile"' in error


def test_a_servers_view_has_nothing_of_its_client(built_kernel):
    nginx = load_workload("nginx")
    server, client = (
        {member.name for member in domain.isv.functions}
        for domain in domains_of(load_scheme("perspective"), built_kernel, nginx).values()
    )
    assert "inet_csk_accept" in server - client
    assert "tcp_v4_connect" in client - server


def test_a_server_that_serves_the_wrong_page_fails_its_run(tmp_path):
    script = script_of_a_copy(tmp_path, "nginx")
    script.write_text(script.read_text().replace("root /tmp", "root /etc"))
    result = run(tmp_path / "out", script.parent, "--scheme", "unsafe", status=1)
    assert "did not serve every page whole" in result.failures["unsafe"]


def test_each_client_of_memcached_has_its_own_keys_and_the_same_under_every_scheme(tmp_path):
    script = script_of_a_copy(tmp_path, "memcached")
    # The server hands its log to the client, over their loopback.
    logging = "-vv 2>log &\nuntil netstat -ltn | grep -q $PORT; do usleep 1000; done"
    script.write_text(f"{script.read_text().rstrip()} {logging}\nexec nc -ll -p 9 -e cat log\n")
    with script.with_name("load-memcached").open("a") as client:
        client.write("""nc 127.0.0.1 9 | awk '$2 == "get" { print "@perspective key", $1, $3 }'""")
    run(tmp_path / "out", script.parent, "--scheme", "unsafe,spot")

    def requests_under(scheme):
        asked = defaultdict(list)
        for client, key in Console(tmp_path / "out" / scheme / "console.txt").reports("key"):
            asked[client].append(key)
        return {tuple(keys) for keys in asked.values()}

    assert len(requests_under("unsafe")) == 4
    assert requests_under("spot") == requests_under("unsafe")


def test_the_views_of_a_workload_have_what_it_uses(tmp_path):
    assert main(["isv", "survey", "lebench", "--out", str(tmp_path)]) == 0
    survey = Survey.load(tmp_path)
    found = survey.workloads["lebench"]
    program, views = found.programs["/bin/lebench"], found.views
    assert set(program.made) >= {"getpid", "epoll_wait", "munmap", "exit_group"}
    direct = views["static --direct"]
    assert views["exact"].functions < views["dynamic"].functions < direct.functions
    assert views["static"].functions < direct.functions
    assert views["static"].instructions > direct.instructions
    assert views["dynamic"].instructions / found.instructions > 0.995
    assert views["static"].instructions < views["static --indirect"].instructions

    program.reachable.remove("munmap")
    assert list(survey.problems()) == ["The static set of /bin/lebench lacks munmap"]


@pytest.fixture
def image(tmp_path):
    files = {
        "opt/busybox": (rootfs.busybox().root / "bin/busybox").read_bytes(),
        "opt/sh": Link("busybox"),
        "opt/cat": Link("busybox"),
        "srv/my data": b"some text\n",
    }
    script = '[ "$(cat "my data")" = "$WANT" ]'
    settings = {"Env": ["PATH=/opt", "WANT=some text"], "WorkingDir": "/srv"}
    layout = docker_files([gzip.compress(tar(files), 1)], Cmd=["sh", "-c", script], **settings)
    (tmp_path / "image.tar").write_bytes(tar(layout))
    return tmp_path / "image.tar"


def test_an_image_runs_its_command_under_its_static_and_its_dynamic_view(image, tmp_path):
    result = run(tmp_path / "out", "--image", image, "--scheme", "perspective-static,perspective")
    static, dynamic = (
        metrics.of_scheme(result, scheme)["all"]["holds_isv_outside_pki"]
        for scheme in ("perspective-static", "perspective")
    )
    assert dynamic < 2 < static < 50


def test_a_failed_command_is_reported_with_its_output(image, tmp_path):
    command = ("--command", "cat '$(absent)'")
    result = run(tmp_path / "out", "--image", image, *command, "--scheme", "unsafe", status=1)
    assert "can't open '$(absent)'" in result.failures["unsafe"]


def test_the_exact_mode_sees_what_ftrace_cannot(image, tmp_path):
    view = tmp_path / "view.isv"
    assert main(["isv", "trace", "--exact", "--image", str(image), "-o", str(view)]) == 0
    reasons = {member.name: member.reason for member in isvgen.load(view).functions}
    assert reasons["entry_SYSCALL_64"] == reasons["__x64_sys_execve"] == "executed"
    assert "__x64_sys_mount" not in reasons
