"""Findings as SARIF 2.1.0. Paths are relative to the kernel's source tree."""

import json
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from isvgen.gadgets.audit import Site
from perspective_sim.version import __version__
from perspective_sim.views.auditor.findings import KINDS, Finding


def _location(site: Site, role: str) -> dict[str, Any]:
    location: dict[str, Any] = {
        "message": {"text": role},
        "logicalLocations": [{"name": site.symbol, "kind": "function"}],
    }
    if frame := next((frame for frame in site.frames if frame.line), None):
        location["physicalLocation"] = {
            "artifactLocation": {"uri": quote(frame.file), "uriBaseId": "SRCROOT"},
            "region": {"startLine": frame.line},
        }
    return location


def _result(finding: Finding) -> dict[str, Any]:
    steps = [_location(finding.branch, "mispredicted"), _location(finding.load, "loads a secret")]
    steps += [] if finding.kind == "mds" else [_location(finding.transmitter, "transmits it")]
    return {
        "ruleId": finding.kind,
        "level": "warning" if finding.steered else "note",
        "message": {"text": KINDS[finding.kind]},
        "locations": [steps[1]],
        "codeFlows": [{"threadFlows": [{"locations": [{"location": step} for step in steps]}]}],
        "partialFingerprints": {"perspective/v1": finding.id},
        "properties": {"replay": finding.replay},
    }


def dumps(findings: Iterable[Finding], problems: Sequence[str]) -> str:
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in KINDS.items()]
    run = {
        "tool": {"driver": {"name": "perspective audit", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not problems}],
        "results": list(map(_result, findings)),
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"
