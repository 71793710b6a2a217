"""Linux's own mitigations, which the guest must confirm."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record

pytestmark = pytest.mark.guest


def run(out, *schemes):
    chosen = ["--scheme", ",".join(schemes), "--test", "getpid,poll-10", "--out", str(out)]
    return main(["run", "lebench", "--boots", "1", *chosen]), record.load(out)


def test_isolation_costs_each_system_call_and_retpolines_each_indirect_call(tmp_path):
    status, result = run(tmp_path, "mitigation-kpti", "spot-nopti")
    assert status == 0
    assert metrics.of_scheme(result, "mitigation-kpti")["getpid"]["overhead_pct"] > 10
    assert metrics.of_scheme(result, "spot-nopti")["poll-10"]["overhead_pct"] > 10


def test_a_mitigation_that_the_kernel_did_not_switch_on_fails_the_run(tmp_path):
    (tmp_path / "vain.toml").write_text('extends = "spot"\nboot_options = ["mitigations=off"]')
    status, result = run(tmp_path, str(tmp_path / "vain.toml"))
    assert status == 1
    assert "kpti is not confirmed: /proc/cpuinfo does not say ' pti'" in result.failures["vain"]
