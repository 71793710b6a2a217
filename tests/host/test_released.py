"""Files that a release wrote open whole. Those in released/ are never rewritten."""

import json
from pathlib import Path

import pytest

from perspective_sim.report.collection import KINDS
from perspective_sim.results import record

RELEASED = Path(__file__).parent / "released"
LOADERS = {record.FILE_NAME: record.load} | {kind.FILE_NAME: kind.load for kind in KINDS}


def restricted(value, like):
    """Without the keys that later releases added."""
    if isinstance(like, dict):
        return {key: restricted(value[key], each) for key, each in like.items()}
    if isinstance(like, list):
        return [restricted(*pair) for pair in zip(value, like, strict=True)]
    return value


@pytest.mark.parametrize("path", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_it_opens_with_all_that_it_stored(path):
    stored = json.loads(path.read_text())
    assert restricted(LOADERS[path.name](RELEASED).document(), stored) == stored
