"""The fuzz target, on its seeds and on a few seeded changes to them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.readers import readers
from fuzz.seeds import seeds

READERS, SEEDS = readers(), seeds()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@pytest.mark.parametrize("name", READERS)
@given(changes=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=4)), max_size=4))
def test_a_changed_file_is_read_or_refused(path, name, changes):
    content = bytearray(SEEDS[name])
    for share, patch in changes:
        at = int(share * len(content))
        content[at : at + len(patch)] = patch
    path.write_bytes(content)
    answer = READERS[name](path)  # any error but a refusal fails the test
    assert changes or answer
