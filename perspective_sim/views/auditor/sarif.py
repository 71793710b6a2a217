"""Findings as SARIF 2.1.0. Paths are relative to the kernel's source tree."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from isvgen.gadgets.audit import Site
from perspective_sim.version import __version__
from perspective_sim.views.auditor.findings import KINDS, Finding

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
TREE = "SRCROOT"
ADDRESS_BITS = 64


def _message(text: str) -> dict[str, str]:
    """A single brace would start a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _artifact(file: str) -> dict[str, str]:
    path = PurePosixPath(file)
    return {"uri": path.as_uri()} if path.is_absolute() else {"uri": quote(file), "uriBaseId": TREE}


def _location(site: Site, role: str) -> dict[str, Any]:
    location: dict[str, Any] = {"message": _message(f"{site.symbol}: {role}")}
    function = site.symbol.partition("+")[0]
    if frame := next((frame for frame in site.frames if frame.line), None):
        function = frame.function or function
        location["physicalLocation"] = {
            "artifactLocation": _artifact(frame.file),
            "region": {"startLine": frame.line},
        }
    return location | {"logicalLocations": [{"name": function, "kind": "function"}]}


def _fingerprints(findings: Iterable[Finding]) -> Iterator[str]:
    """Without lines or addresses, so that they outlast a build. Equal ones are numbered."""
    seen = Counter[str]()
    for each in findings:
        sites = (each.load, each.transmitter)
        stacks = [[f.function for f in s.frames] or [s.symbol.partition("+")[0]] for s in sites]
        digest = hashlib.sha256(repr((each.kind, stacks)).encode()).hexdigest()[:16]
        seen[digest] += 1
        yield f"{digest}:{seen[digest]}"


def _result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    steps = [_location(finding.branch, "mispredicted"), _location(finding.load, "loads a secret")]
    steps += [] if finding.kind == "mds" else [_location(finding.transmitter, "transmits it")]
    return {
        "ruleId": finding.kind,
        "level": "error" if finding.confirmed else "warning" if finding.steered else "note",
        "rank": -1 if finding.bits is None else round(100 * finding.bits / ADDRESS_BITS, 1),
        "message": _message(KINDS[finding.kind]),
        "locations": [steps[1]],
        "codeFlows": [{"threadFlows": [{"locations": [{"location": step} for step in steps]}]}],
        "partialFingerprints": {"perspective/v1": finding.id, "perspective/v2": fingerprint},
        "properties": {"replay": finding.replay},
    }


def dumps(findings: Sequence[Finding], problems: Sequence[str]) -> str:
    rules = [{"id": kind, "shortDescription": _message(text)} for kind, text in KINDS.items()]
    notices = [{"level": "error", "message": _message(problem)} for problem in problems]
    run = {
        "tool": {"driver": {"name": "perspective audit", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {TREE: {"description": _message("The kernel's source tree.")}},
        "invocations": [
            {"executionSuccessful": not problems, "toolExecutionNotifications": notices}
        ],
        "results": list(map(_result, findings, _fingerprints(findings))),
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"
