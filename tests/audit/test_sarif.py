import json

import pytest

from isvgen import IsvError, read_gadgets
from isvgen.gadgets.audit import Site
from isvgen.source_lines import Frame
from perspective_sim.views.auditor import sarif
from perspective_sim.views.auditor.findings import Finding


def finding(file="fs/a b.c", line=9, inner="inner"):
    frames = [Frame(function=name, file=file, line=line) for name in (inner, "outer")]
    site = Site(symbol=f"outer+{line:#x}", offset=line, frames=frames)
    sites = dict.fromkeys(("load", "transmitter", "branch"), site)
    return Finding(id=str(line), kind="cache", steered=True, driver="seed-1", replay="", **sites)


def run_of(*findings, problems=()):
    [run] = json.loads(sarif.dumps(findings, problems))["runs"]
    return run


def place_of(finding):
    return run_of(finding)["results"][0]["locations"][0]


def test_a_logical_location_is_the_function_that_has_the_line():
    assert place_of(finding())["logicalLocations"] == [{"name": "inner", "kind": "function"}]
    assert "outer+0x9" in place_of(finding())["message"]["text"]
    unknown = place_of(finding("??", 0, "??"))
    assert unknown["logicalLocations"][0]["name"] == "outer"
    assert "physicalLocation" not in unknown


def test_only_a_relative_path_has_a_base_and_the_run_declares_it():
    inside, outside = (place_of(finding(f))["physicalLocation"] for f in ("fs/a b.c", "/src/a.c"))
    assert inside["artifactLocation"] == {"uri": "fs/a%20b.c", "uriBaseId": "SRCROOT"}
    assert outside["artifactLocation"] == {"uri": "file:///src/a.c"}
    assert "SRCROOT" in run_of()["originalUriBaseIds"]


def test_fingerprints_differ_between_findings_and_outlast_moved_code():
    def fingerprints(shift):
        run = run_of(finding(line=shift), finding(line=shift + 1), finding(inner="other"))
        return [result["partialFingerprints"]["perspective/v2"] for result in run["results"]]

    assert fingerprints(10) == fingerprints(50)
    assert len(set(fingerprints(10))) == 3


def test_a_confirmed_finding_is_an_error_and_its_bits_are_its_rank():
    aimed = finding().model_copy(update={"bits": 16, "confirmed": True})
    results = run_of(aimed, finding())["results"]
    assert [(each["level"], each["rank"]) for each in results] == [("error", 25), ("warning", -1)]


def test_a_failed_audit_says_why():
    [invocation] = run_of(problems=["nginx failed: no {0}"])["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"] == [
        {"level": "error", "message": {"text": "nginx failed: no {{0}}"}}
    ]


def test_pruning_asks_for_audit_json_in_its_place(tmp_path):
    (tmp_path / "audit.sarif").write_text(sarif.dumps([finding()], []))
    with pytest.raises(IsvError, match=r"SARIF; of our own audit, give audit\.json"):
        read_gadgets([tmp_path / "audit.sarif"])
