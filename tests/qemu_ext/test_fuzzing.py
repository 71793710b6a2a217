"""Short runs of `leak-fuzz` on the qemu engine."""

import runpy
import shutil

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.paths import ROOT
from perspective_sim.resuming import Store
from perspective_sim.studies.fuzz import sandbox, search
from perspective_sim.studies.fuzz.generator import generate
from perspective_sim.studies.fuzz.program import every
from perspective_sim.studies.fuzz.report import Fuzzing, Tally
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = pytest.mark.guest

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/broken_rules.py"))
CARELESS = """
#include "hw/scheme.hh"
using namespace perspective;
struct Careless : Scheme {
    Decision decide(const Transmitter &access, ViewUnit &) const override {
        return {access.address.value % 4096 > 2048 ? &Counters::holdsOther : nullptr, {}};
    }
};
const bool registered = registerScheme<Careless>("careless");
"""


def fuzz(out, *arguments):
    return main(["leak-fuzz", "--jobs", "1", "--out", str(out), *arguments])


def test_no_case_leaks_under_perspective_and_most_do_under_the_control(tmp_path):
    assert fuzz(tmp_path, "--cases", "500") == 0
    control, ours = (each.tally for each in Fuzzing.load(tmp_path).schemes.values())
    assert (ours.cases, ours.leaks) == (500, 0)
    assert control.leaks > control.cases // 2


def test_a_users_broken_promise_is_minimised_and_replayed(tmp_path, capsys):
    (tmp_path / "careless.cc").write_text(CARELESS)
    scheme = tmp_path / "careless.toml"
    scheme.write_text('policy = "careless"\npolicy_file = "careless.cc"\nstops = ["active"]')
    out = tmp_path / "out"
    assert fuzz(out, "--scheme", str(scheme), "--cases", "50", "--findings", "1") == 1
    [finding] = Fuzzing.load(out).schemes["careless"].findings
    assert sum(len(list(every(function))) for function in finding.program.functions) <= 5
    assert (out / f"{finding.name}.txt").read_text() in capsys.readouterr().out

    chosen = ["--scheme", f"{scheme},perspective", "--case", str(out / f"{finding.name}.json")]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path / "again")]) == 1
    cells = {n: c.cells[finding.name] for n, c in Matrix.load(tmp_path / "again").schemes.items()}
    assert list(map(str, cells.values())) == ["LEAKS", "! LEAKS", "stopped"]
    assert cells["careless"].differences == finding.differences


def test_a_run_resumes_from_the_cache_or_from_its_results(tmp_path, monkeypatch):
    ran, run_batch = [], search.Fuzzer.run_batch

    def failing_once(fuzzer, numbers, judge):
        ran.append((numbers.start, numbers.stop))
        if ran == [(0, 10), (10, 20)]:
            raise RunError("the disk is full")
        return run_batch(fuzzer, numbers, judge)

    monkeypatch.setattr(search.Fuzzer, "run_batch", failing_once)
    monkeypatch.setattr(search.Fuzzer, "explain", lambda *_: None)
    monkeypatch.setitem(search.BATCH_CASES, "qemu", 10)
    monkeypatch.setattr(search, "BATCHES", Store(str(cache := tmp_path / "cache"), Tally))
    command = ["--scheme", "unsafe", "--resume", "--cases"]
    assert fuzz(tmp_path / "failed", *command, "20") == 1
    failed = Fuzzing.load(tmp_path / "failed").schemes["unsafe"]
    assert (failed.tally.cases, failed.error) == (10, "the disk is full")

    assert fuzz(tmp_path / "out", *command, "15") == 0
    shutil.rmtree(cache)
    assert fuzz(tmp_path / "out", *command, "20") == 0
    assert ran[2:] == [(10, 15), (15, 20)]

    monkeypatch.setitem(search.BATCH_CASES, "qemu", 20)
    assert fuzz(tmp_path / "whole", *command, "20") == 0
    pieced, whole = (Fuzzing.load(tmp_path / n).schemes["unsafe"].tally for n in ("out", "whole"))
    assert pieced.numbers == whole.numbers


@pytest.mark.slow
@pytest.mark.parametrize("name", [*BENCHMARK["RULES"], *BENCHMARK["GAPS"]])
def test_it_finds_each_broken_rule_and_each_known_gap(name):
    assert BENCHMARK["hunt"](name).leaks > 0


def test_with_only_the_dsv_mapped_just_a_call_that_needs_more_leaks(tmp_path):
    assert fuzz(tmp_path / "ward", "--scheme", "ward", "--cases", "200") == 0
    control, ours = (each.tally for each in Fuzzing.load(tmp_path / "ward").schemes.values())
    assert (ours.cases, ours.leaks) == (200, 0)
    assert control.leaks > control.cases // 4

    trial = sandbox.trial_of(load_scheme("ward"), load_machine("paper-classic"), tmp_path / "any")
    with sandbox.opened(QemuEngine(), trial, Watch(300), mapped=True) as judge:
        assert any(judge([generate(0, number, ["active"]) for number in range(100)]))
