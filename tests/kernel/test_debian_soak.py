"""The soak on Debian's configuration, with a host's disk, network and modules in use."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.studies.checker.report import CheckReport

pytestmark = [pytest.mark.guest, pytest.mark.slow]

IN_USE = ("ext4-transactions", "overlayfs-copies-up", "netfilter-packets", "containers")


def test_the_checker_finds_nothing(tmp_path):
    command = ["--kernel-config", "debian", "check", "--under", "calm", "--out", str(tmp_path)]
    assert main(command) == 0
    check = CheckReport.load(tmp_path).checks["calm"]
    assert check.clean
    assert min(check.effort[name] for name in IN_USE) >= 8
    assert check.effort["containers-that-failed"] == 0
