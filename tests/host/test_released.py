"""Files that a release wrote open whole. Those in released/ are never rewritten."""

import json
from pathlib import Path

import pytest
import yaml

import isvgen
from perspective_sim.paths import ROOT
from perspective_sim.results import promises, record
from perspective_sim.studies.registry import STUDIES
from perspective_sim.version import __version__

RELEASED = Path(__file__).parent / "released"
KINDS = [study.REPORT for study in STUDIES.values()]
LOADERS = {record.FILE_NAME: record.load} | {kind.FILE_NAME: kind.load for kind in KINDS}


def restricted(value, like):
    """Without the keys that later releases added."""
    if isinstance(like, dict):
        return {key: restricted(value[key], each) for key, each in like.items()}
    if isinstance(like, list):
        return [restricted(*pair) for pair in zip(value, like, strict=True)]
    return value


@pytest.mark.parametrize("name", LOADERS)
def test_each_format_opens_with_all_that_it_stored(name):
    stored = json.loads((RELEASED / name).read_text())
    assert restricted(LOADERS[name](RELEASED).document(), stored) == stored


def test_a_view_opens_whole_and_packs_to_the_same_blob(tmp_path):
    view = isvgen.load(RELEASED / "view.isv")
    isvgen.save(view, tmp_path / "view.isv")
    stored, again = (json.loads((each / "view.isv").read_text()) for each in (RELEASED, tmp_path))
    assert restricted(again, stored) == stored
    assert isvgen.pack(view) == (RELEASED / "view.blob").read_bytes()


def test_an_audit_is_still_a_list_of_gadgets():
    stored = json.loads((RELEASED / "audit.json").read_text())
    assert len(stored["findings"]) > 0
    assert len(isvgen.read_gadgets([RELEASED / "audit.json"])) > 0


def test_a_stored_scheme_stops_what_its_own_settings_did():
    result = record.load_file(RELEASED / "result.json")
    result.schemes["perspective"] = result.schemes["unsafe"].model_copy(deep=True)
    definition = result.schemes["perspective"].definition
    definition |= {"name": "perspective", "policy": "perspective", "view": {"isv": "dynamic"}}
    assert promises.stopped(result, "perspective").missed == ("store-bypass", "store")
    definition["view"] = {"isv": "full"}
    assert promises.stopped(result, "perspective") is None


def test_the_changelog_and_the_citation_are_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == __version__
    assert f"## {__version__} ({citation['date-released']})" in (ROOT / "CHANGELOG.md").read_text()
