"""A shell script stands in for the simulator."""

import threading

import pytest

from perspective_sim.engines import supervisor
from perspective_sim.engines.supervisor import Watch, started
from perspective_sim.errors import RunError
from perspective_sim.guest.console import Console


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(supervisor, "PANIC_GRACE_SECONDS", 0.1)
    console = Console(tmp_path / "console.txt")

    def run(script, watch=None):
        command = ["sh", "-c", f'say() {{ printf "$1\\r\\n" >>"$0"; }}; say "last words"; {script}']
        command.append(str(console.path))
        with started("sim", command, console, tmp_path / "log", watch or Watch(60)) as simulator:
            simulator.finish()
        console.require_success()
        return console

    return run


def test_a_clean_run_gives_its_reports(simulate):
    console = simulate("say '@perspective stat pages 3'; say '@perspective exit 0'")
    assert console.reports("stat") == [["pages", "3"]]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("say 'Kernel panic - not syncing: Oops'; exec sleep 600", "the guest panicked: .* Oops"),
        ("say 'Kernel panic - not syncing: Oops'", "the guest panicked"),
        ("kill -SEGV $$", "sim was killed by SIGSEGV"),
        ("echo 'a.cc:1: panic: deadlock'; seq 99; exit 3", "sim exited with 3: .*panic: deadlock"),
        ("say '@perspective exit 7'", "failed with status 7"),
        ("true", "stopped before its job had ended"),
    ],
)
def test_a_bad_end_gives_its_cause_and_the_console(simulate, script, cause):
    with pytest.raises(RunError, match=rf"(?s){cause}.*\| last words"):
        simulate(script)


def test_a_program_that_prints_a_panic_goes_on(simulate):
    printed = r"""printf 'Kernel panic - not syncing: a quotation\n' >>"$0"; sleep 0.3"""
    assert simulate(f"{printed}; say '@perspective exit 0'").panic() is None


def test_a_hang_ends_at_the_time_limit(simulate):
    with pytest.raises(RunError, match=r"time limit of 0\.5 s"):
        simulate("exec sleep 600", Watch(0.5))


def test_a_run_can_be_cancelled(simulate):
    cancelled = threading.Event()
    with pytest.raises(RunError, match="interrupted"):
        simulate("exec sleep 600", Watch(600, cancelled, lambda _: cancelled.set()))


def test_a_guest_cannot_drive_the_users_terminal(simulate):
    with pytest.raises(RunError, match=r"\| \[2Jhello"):
        simulate(r"say '\033[2Jhello'")
