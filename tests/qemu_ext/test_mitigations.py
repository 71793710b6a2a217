"""Linux's own mitigations, which the guest must confirm."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record
from perspective_sim.studies.leaks.matrix import Matrix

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


@pytest.mark.parametrize("engine", ["qemu", pytest.param("gem5", marks=pytest.mark.gem5)])
def test_what_the_controls_of_speculation_stop(tmp_path, engine):
    expected = {
        "unsafe": [True, True],
        "mitigation-lfence": [True, True],
        "mitigation-ibrs": [False, True],
        "mitigation-eibrs": [True, True],
        "mitigation-ibpb": [False, True],
        "mitigation-ssbd": [True, False],
    }
    cases = ["first-transmitter", "store-bypass"]
    chosen = ["--engine", engine, "--scheme", ",".join(expected), "--case", ",".join(cases)]
    assert main(["leak-test", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes.items()
    assert {name: [each.cells[c].leaks for c in cases] for name, each in columns} == expected
