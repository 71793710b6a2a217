"""Sweeps on a real Slurm of one node, which the test starts on the loopback interface."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import record

DAEMONS = [Path("/usr/sbin", name) for name in ("munged", "slurmctld", "slurmd")]
pytestmark = [
    pytest.mark.guest,
    pytest.mark.skipif(
        not (shutil.which("sbatch") and all(map(Path.exists, DAEMONS))),
        reason="Slurm is not installed: ./perspective install ci",
    ),
]

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=short Nodes=localhost Default=YES
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def wait_until(holds):
    for _ in range(600):
        if holds():
            return
        time.sleep(0.1)
    pytest.fail("Slurm did not get there in a minute")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)  # as munged demands
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(64))
        fields = {"home": home, "user": getpass.getuser(), "ports": [free_port(), free_port()]}
        (home / "slurm.conf").write_text(CONFIGURATION.format(**fields))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", f"{home}/slurm.conf")

        def run(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        run(DAEMONS[0], "--foreground", *(f"--{k}={home / name}" for k, name in files.items()))
        wait_until((home / "munge").exists)
        run(DAEMONS[1], "-D")
        run(DAEMONS[2], "-D", "-N", "localhost")
        wait_until(lambda: output_of("sinfo", "--noheader", "--format=%T") == ["idle"])
        yield


def test_its_jobs_fill_the_cache_that_a_local_sweep_reads(sweep_file, tmp_path):
    file = sweep_file('seeds = [1, 2]\n[slurm]\npartition = "short"')
    assert main(["sweep", file, "--executor", "slurm", "--out", str(tmp_path / "a b")]) == 0
    assert len(list(tmp_path.glob("a b/slurm-logs/*result.pkl"))) == 2
    assert main(["sweep", file, "--out", str(tmp_path / "local")]) == 0
    assert not list(tmp_path.glob("local/**/qemu.log"))
    assert (tmp_path / "local/results.csv").read_text() == (
        tmp_path / "a b/results.csv"
    ).read_text()


def test_a_job_that_is_cancelled_is_a_failure(sweep_file, start, tmp_path):
    subprocess.run(["scontrol", "update", "partition=short", "state=down"], check=True)
    process = start(sweep_file(), "--executor", "slurm", "--out", tmp_path / "out")
    wait_until(lambda: output_of("squeue", "--noheader"))
    subprocess.run(["scancel", "--partition=short"], check=True)
    subprocess.run(["scontrol", "update", "partition=short", "state=up"], check=True)
    assert process.wait() == 1
    assert "ended early" in record.load(tmp_path / "out/main/lebench").failures["fence"]


def test_a_refusal_is_passed_on(sweep_file, tmp_path, capsys):
    file = sweep_file('[slurm]\npartition = "absent"')
    assert main(["sweep", file, "--executor", "slurm", "--out", str(tmp_path / "out")]) == 1
    assert "invalid partition" in capsys.readouterr().err
