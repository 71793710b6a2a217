"""perspective reproduce, on a result that `run` has just made."""

import json
import re

import pytest

from perspective_sim.build.debian import apt, pool
from perspective_sim.cli.main import main
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import BuildError
from perspective_sim.paths import ROOT

pytestmark = pytest.mark.guest

SAME = "Every boot took the same cycles as before."


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("stored")
    settings = ("--scheme=fence", "--test=getpid", "--boots=2", "--set=core.rob_entries=160")
    assert main(["run", "lebench", *settings, "--whole", f"--out={out}"]) == 0
    return out


@pytest.fixture
def result(stored):
    return json.loads((stored / "result.json").read_text())


@pytest.fixture
def reproduce(result, tmp_path, capsys, monkeypatch):
    """Of `result`, as the test has changed it. Only what the cache has can be had."""

    def no_mirror(*_):
        raise BuildError("no mirror has it")

    def run(*options):
        (tmp_path / "result.json").write_text(json.dumps(result))
        command = ["reproduce", str(tmp_path / "result.json"), f"--out={tmp_path / 'again'}"]
        return main([*command, *options]), "".join(capsys.readouterr())

    monkeypatch.setattr(apt.Apt, "download", no_mirror)
    return run


def test_a_result_records_its_packages(result):
    inputs = result["inputs"]
    files = {p.name: p for lines in inputs["debian"].values() for p in map(pool.Package.of, lines)}
    assert {"linux-source-6.1", "busybox-static", "libzydis4.0"} <= files.keys()
    assert re.fullmatch("[0-9a-f]{64}", files["busybox-static"].sha256)
    assert any(line.startswith("gcc-12 12.") for line in inputs["compiler"])
    assert inputs["python"]["unicorn"].startswith("2.")
    assert (inputs["workload"], inputs["sampled"]) == (None, False)


def test_it_gives_the_same_figures(stored, result, tmp_path, capsys):
    assert main(["reproduce", str(stored), "--json", f"--out={tmp_path}"]) == 0
    again = json.loads(capsys.readouterr().out)
    assert again["missing"] == again["differing"] == again["python"] == []
    assert again["machine"]["core"]["rob_entries"] == 160
    assert again["inputs"] == result["inputs"]
    for name, run in result["schemes"].items():
        assert again["schemes"][name]["tests"] == run["tests"]


def test_figures_that_differ_are_named(result, reproduce):
    result["schemes"]["fence"]["tests"]["getpid"]["by_boot"][1] += 1
    status, said = reproduce()
    assert (status, "getpid under fence:" in said, "under unsafe:" in said) == (1, True, False)


def test_every_missing_package_is_named_and_nothing_runs_unless_asked(result, reproduce, tmp_path):
    gone = f"{'0' * 64} 20200101T000000Z pool/main/gone.deb"
    result["inputs"]["debian"]["bookworm: download busybox-static"] = [f"busybox-static 1:0 {gone}"]
    result["inputs"]["debian"]["bookworm: download linux-source-6.1"] = ["linux-source-6.1 6.1.0"]
    status, said = reproduce()
    assert status == 1
    assert "busybox-static 1:0: no pool/main/gone.deb" in said
    assert "linux-source-6.1 6.1.0: its hash is not recorded" in said
    assert not (tmp_path / "again").exists()
    status, said = reproduce("--anyway")
    assert (status, "busybox-static 1:0" in said, SAME in said) == (0, True, True)


def test_other_sources_are_named(result, reproduce):
    result["schemes"]["fence"]["hashes"]["kernel"] = "0"
    status, said = reproduce()
    assert (status, "the kernel of fence: it has another hash" in said) == (1, True)
    result["engine_version"] = "10.0.0, model 0"
    assert "the engine qemu 10.0.0, model 0: this one is" in reproduce()[1]


def test_the_users_own_files_are_asked_for(result, reproduce):
    result["inputs"]["workload"] = "/absent/workload"
    status, said = reproduce()
    assert (status, "was in /absent/workload: give its folder as --workload" in said) == (2, True)
    result["schemes"]["fence"]["definition"]["policy_file"] = "/absent/policy.cc"
    assert "/absent/policy.cc: there is no such file" in reproduce()[1]


@pytest.mark.parametrize("path", ["pool/../secret", "http://elsewhere/a.deb", "/etc/passwd"])
def test_a_result_can_name_only_files_in_debians_pool(result, reproduce, path):
    result["inputs"]["compiler"] = [f"gcc-12 1 {'0' * 64} 20200101T000000Z {path}"]
    status, said = reproduce()
    assert (status, "inputs.compiler.0" in said) == (2, True)


def test_a_baseline_may_come_last_but_must_be_there(result, reproduce):
    result["schemes"] = dict(sorted(result["schemes"].items()))
    assert SAME in reproduce()[1]
    del result["schemes"]["unsafe"]
    status, said = reproduce()
    assert (status, "lacks the baseline of fence" in said) == (2, True)


def test_a_result_that_records_no_packages_runs_on_todays(result, reproduce):
    del result["inputs"]
    status, said = reproduce()
    assert (status, "records no packages" in said, SAME in said) == (0, True, True)


def test_a_built_in_schemes_files_are_found_in_any_installation():
    scheme = load_scheme("pibe-all")
    stored = scheme.model_dump()
    assert str(ROOT) not in json.dumps(stored)
    assert Scheme.model_validate(stored).kernel == scheme.kernel
