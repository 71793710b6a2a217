"""The Python API."""

import json
import re

import pytest

import perspective_sim
from perspective_sim.paths import ROOT
from perspective_sim.results import record

PAPER = ROOT / "results/paper"
COLUMNS = ["engine", "workload", "test", "scheme", "metric", "value", "folder", "seed"]


def test_load_gives_the_stored_figures_and_the_settings_that_vary():
    table = perspective_sim.load(PAPER / "isv-reach")
    assert list(table.columns) == [*COLUMNS, "hardware.isv_entry_reach"]
    folder = "redis/hardware.isv_entry_reach=1024"
    point = table[table.folder == folder]
    assert set(point["hardware.isv_entry_reach"]) == {1024}
    loaded = point.set_index(["test", "scheme", "metric"]).value
    stored = json.loads((PAPER / "isv-reach" / folder / "result.json").read_text())["schemes"]
    unsafe, defended = (stored[name]["tests"]["get"] for name in ("unsafe", "perspective"))
    assert loaded["get", "perspective", "isv_hits"] == defended["counters"]["isv_hits"]
    assert loaded["get", "perspective", "overhead_pct"] == pytest.approx(
        100 * (defended["cycles"] / unsafe["cycles"] - 1)
    )


def test_load_takes_studies_beside_timings():
    table = perspective_sim.load(PAPER / "leak-test", PAPER / "schemes/redis")
    leaks = table.query("metric == 'leaks' and test == 'bounds-slab'").set_index("scheme").value
    assert (leaks["unsafe"], leaks["perspective"]) == (1, 0)
    assert set(table.query("workload == 'redis'").seed) == {0}


def test_a_parameter_that_only_one_result_sets_is_a_column(tmp_path):
    result = record.load(PAPER / "schemes/redis")
    for name, parameters in (("usual", {}), ("chosen", {"patience": 3})):
        (tmp_path / name).mkdir()
        machine = result.machine | {"parameters": parameters}
        record.save(result.model_copy(update={"machine": machine}), tmp_path / name)
    patience = perspective_sim.load(tmp_path).groupby("folder")["parameters.patience"].max()
    assert patience.fillna(-1).to_dict() == {"chosen": 3, "usual": -1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "give either a workload"),
        ({"workload": "lebench", "command": "true"}, "needs --image"),
        ({"workload": "lebench", "schemes": "fense"}, "did you mean 'fence'"),
        ({"workload": "lebench", "engine": "gem6"}, "did you mean 'gem5'"),
        ({"workload": "lebench", "settings": {"hardware.scope": "most"}}, "'kernel' or 'all'"),
        ({"workload": "lebench", "isv": "absent.isv"}, "cannot read"),
    ],
)
def test_wrong_input_is_an_input_error(arguments, cause, tmp_path):
    with pytest.raises(perspective_sim.InputError, match=cause):
        perspective_sim.run(**arguments, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.guest
def test_the_manuals_example_gives_what_it_saves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["table"].equals(perspective_sim.load("out/first"))
    assert names["overheads"].query("scheme == 'fence'").value.min() > 5
    assert record.load(tmp_path / "out/first").machine["hardware"]["isv_entries"] == 256


@pytest.mark.guest
def test_a_sweep_with_a_failed_scheme_raises_and_keeps_the_rest(tmp_path):
    (tmp_path / "broken.toml").write_text(
        'extends = "unsafe"\nboot_options = ["rdinit=/bin/false"]'
    )
    file = tmp_path / "mine.toml"
    file.write_text('workloads = ["lebench"]\ntests = ["getpid"]\nschemes = ["broken.toml"]')
    with pytest.raises(perspective_sim.RunError, match="broken failed: the guest panicked"):
        perspective_sim.sweep(file, out=tmp_path / "out")
    table = perspective_sim.load(tmp_path / "out")
    assert list(table.query("metric == 'failed'").scheme) == ["broken"]
    assert list(table.query("metric == 'cycles'").scheme) == ["unsafe"]
