"""Which files below its folders a report reads."""

import json
import os
import shutil

import pytest

from isvgen import IsvError
from perspective_sim.paths import ROOT
from perspective_sim.report.collection import collect
from perspective_sim.results import metrics, record
from perspective_sim.studies.registry import STUDIES

NAMES = [record.FILE_NAME, *(study.REPORT.FILE_NAME for study in STUDIES.values())]
UNRELATED = {
    "object": b'{"name": "default", "version": 1}',
    "another format": b'{"format": "speedscope"}',
    "a view": b'{"format": "perspective-isv", "version": 1}',
    "ours within": b'{"points": [{"format": "perspective-result"}]}',
    "array": b"[1, 2]",
    "lines": b'{"a": 1}\n{"a": 2}\n',
    "deep": b"[" * 100_000,
    "binary": bytes(range(256)),
    "empty": b"",
}


@pytest.mark.parametrize("content", UNRELATED)
def test_another_tools_file_is_left_out_and_named(save, tmp_path, caplog, content):
    save("run", fence=110)
    metrics.save_csv(record.load(tmp_path / "run"), tmp_path / "run")
    (tmp_path / "other").mkdir()
    for name in NAMES:
        (tmp_path / "other" / name).write_bytes(UNRELATED[content])
    (tmp_path / "run/profile.json").write_bytes(UNRELATED[content])
    with caplog.at_level("INFO"):
        found = collect([tmp_path])
    assert (list(found.results), found.reports) == (["run"], [])
    assert "other/profile.json" in caplog.text


def test_so_is_what_is_no_file(save, tmp_path):
    save("run", fence=110)
    os.mkfifo(tmp_path / "profile.json")
    (tmp_path / "check.json").mkdir()
    (tmp_path / "result.json").symlink_to("nowhere")
    assert list(collect([tmp_path]).results) == ["run"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "bad JSON"),
        (lambda text: text[:7], "bad JSON"),
        (lambda text: f"// my notes\n{text}", "bad JSON"),
        (lambda text: text.replace("110.0", "Infinity"), "finite"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "version 99"),
        (lambda text: json.dumps(json.loads(text) | {"schemes": 1}, sort_keys=True), "schemes"),
    ],
)
def test_a_damaged_file_of_ours_is_refused(save, tmp_path, damage, cause):
    save("whole", fence=110)
    save("damaged", fence=110)
    path = tmp_path / "damaged/result.json"
    path.write_text(damage(path.read_text()))
    with pytest.raises(IsvError, match=f"damaged/result.json.*{cause}"):
        collect([tmp_path])


@pytest.mark.parametrize("content", ["", "\0" * 100, "{}"])
def test_one_that_is_past_recognition_is_known_by_the_table_beside_it(save, tmp_path, content):
    save("whole", fence=110)
    save("damaged", fence=110)
    metrics.save_csv(record.load(tmp_path / "damaged"), tmp_path / "damaged")
    (tmp_path / "damaged/result.json").write_text(content)
    with pytest.raises(IsvError, match=r"damaged/result\.json"):
        collect([tmp_path])


def test_the_order_of_its_keys_makes_no_other_experiment(save, tmp_path):
    for seed in (0, 1):
        save(str(seed), ["l2.ways=8", "hardware.isv_entries=64"], seed=seed, fence=110)
    path = tmp_path / "1/result.json"
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert [each.folders for each in collect([tmp_path]).series] == [["0", "1"]]


def test_a_dot_folder_is_read_only_if_it_is_given(save, tmp_path):
    save(".top/run", fence=110)
    save(".top/run/.earlier/1", fence=150)
    assert list(collect([tmp_path / ".top"]).results) == ["run"]
    assert list(collect([tmp_path / ".top/run/.earlier"]).results) == ["1"]


def test_each_file_counts_once_and_a_folder_may_have_several(tmp_path):
    (tmp_path / "both").mkdir()
    for name in ("cacti.json", "check.json"):
        shutil.copy(ROOT / "tests/host/released" / name, tmp_path / "both")
    assert len(collect([tmp_path, tmp_path / "both/../both"]).reports) == 2
