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
from types import SimpleNamespace

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.sweep import Slurm
from perspective_sim.results import record
from perspective_sim.sweeps import slurm as executor

DAEMONS = [Path("/usr/sbin", name) for name in ("munged", "slurmctld", "slurmd")]
pytestmark = pytest.mark.skipif(
    not (shutil.which("sbatch") and all(map(Path.exists, DAEMONS))),
    reason="Slurm is not installed: ./perspective install ci",
)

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
PartitionName=hidden Nodes=localhost Hidden=YES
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
        wait_until(lambda: set(output_of("sinfo", "--noheader", "--format=%T")) == {"idle"})
        yield


@pytest.mark.guest
def test_its_jobs_fill_the_cache_that_a_local_sweep_reads(sweep_file, tmp_path):
    file = sweep_file('seeds = [1, 2]\n[slurm]\npartition = "short"')
    assert main(["sweep", file, "--executor", "slurm", "--out", str(tmp_path / "a b")]) == 0
    assert len(list(tmp_path.glob("a b/slurm-logs/*result.pkl"))) == 2
    assert main(["sweep", file, "--out", str(tmp_path / "local")]) == 0
    assert not list(tmp_path.glob("local/**/qemu.log"))
    assert (tmp_path / "local/results.csv").read_text() == (
        tmp_path / "a b/results.csv"
    ).read_text()


@pytest.mark.guest
def test_a_job_that_is_cancelled_is_a_failure(sweep_file, start, tmp_path):
    subprocess.run(["scontrol", "update", "partition=short", "state=down"], check=True)
    process = start(sweep_file(), "--executor", "slurm", "--out", tmp_path / "out")
    wait_until(lambda: output_of("squeue", "--noheader"))
    subprocess.run(["scancel", "--partition=short"], check=True)
    subprocess.run(["scontrol", "update", "partition=short", "state=up"], check=True)
    assert process.wait() == 1
    assert "ended early" in record.load(tmp_path / "out/main/lebench").failures["fence"]


@pytest.mark.guest
def test_a_refusal_is_passed_on(sweep_file, tmp_path, capsys):
    file = sweep_file('[slurm]\npartition = "absent"')
    assert main(["sweep", file, "--executor", "slurm", "--out", str(tmp_path / "out")]) == 1
    assert "invalid partition" in capsys.readouterr().err


def telling(variable):
    """A run that boots nothing, and ends with a variable of its job."""
    return SimpleNamespace(time_limit=60, perform=lambda watch: os.environ[variable])


@pytest.fixture
def perform(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "POLL_SECONDS", 0.2)

    def run(runs, ended, **settings):
        executor.SlurmExecutor(Slurm(**settings), tmp_path, jobs=1).perform(runs, ended)

    return run


def test_the_users_variables_neither_hide_nor_change_the_jobs(perform, monkeypatch):
    for name, value in {
        "SQUEUE_STATES": "RUNNING",
        "SQUEUE_PARTITION": "hidden",
        "SBATCH_PARTITION": "absent",
        "SBATCH_ARRAY_INX": "7",
        "SBATCH_MEM_PER_NODE": "1G",
        "SLURM_MEM_PER_CPU": "100",  # as inside another job
    }.items():
        monkeypatch.setenv(name, value)
    runs, told = [telling("SLURM_JOB_PARTITION"), telling("SLURM_MEM_PER_NODE")], []
    perform(runs, lambda run, outcome: told.append(outcome), partition="short", memory_gb=2)
    assert told == ["short", "2048"]
    assert os.environ["SBATCH_PARTITION"] == "absent"


def test_a_variable_gives_what_the_sweep_leaves_open(perform, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "hidden")
    told = []
    perform([telling("SLURM_JOB_PARTITION")], lambda run, outcome: told.append(outcome))
    assert told == ["hidden"]


def test_an_interruption_cancels_the_jobs_whatever_scancel_is_set_to(perform, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setenv("SCANCEL_NAME", "another")
    monkeypatch.setattr(executor, "_queued", interrupt)
    subprocess.run(["scontrol", "update", "partition=short", "state=down"], check=True)
    with pytest.raises(KeyboardInterrupt):
        perform([telling("HOME"), telling("HOME")], print)
    left = output_of("squeue", "--noheader", "--states=PENDING")
    subprocess.run(["scontrol", "update", "partition=short", "state=up"], check=True)
    assert not left


@pytest.mark.skipif(os.getuid() != 0, reason="needs a second user: Slurm's own sees all partitions")
def test_a_job_in_a_hidden_partition_is_waited_for(tmp_path, monkeypatch):
    for name in ("sbatch", "squeue"):
        as_nobody = f"setpriv --reuid=65534 --regid=65534 --clear-groups {shutil.which(name)}"
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {as_nobody} "$@"\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    [job] = output_of("sbatch", "--parsable", "--hold", "--partition=hidden", "--wrap=true")
    usually_shown, queued = output_of("squeue", "--me", "--noheader"), executor._queued()
    subprocess.run(["scancel", job], check=True)
    assert (usually_shown, queued) == ([], {job})
