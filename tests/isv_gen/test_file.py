import gzip
import json
import re
import struct
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import isvgen
from isvgen import IsvError, blob, file
from perspective_sim.cli.main import main
from perspective_sim.paths import LINUX_PATCHES

REUSES_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def path(isv, tmp_path):
    isvgen.save(isv, tmp_path / "view.isv")
    return tmp_path / "view.isv"


def test_a_file_of_version_1_opens(isv):
    assert isvgen.load(Path(__file__).parent / "version-1.isv") == isv


def test_only_a_view_with_holes_needs_version_2(isv, path):
    assert json.loads(path.read_text())["version"] == 1
    first, *others = isv.functions
    trimmed = isv.model_copy(update={"functions": (first.lacking([3, 4, 7]), *others)})
    isvgen.save(trimmed, path)
    written = json.loads(path.read_text())
    assert (written["version"], written["functions"][0]["holes"]) == (2, [[3, 5], [7, 8]])
    assert isvgen.load(path) == trimmed


@REUSES_FIXTURES
@given(holes=st.sets(st.integers(0, 15)), others=st.sets(st.integers(0, 15)))
def test_holes_are_in_no_blob_and_a_merged_view_has_the_common_ones(isv, holes, others):
    def view(untrusted):
        member = isvgen.Member(name="f", offset=32, size=16, reason="").lacking(untrusted)
        return isv.model_copy(update={"functions": (member,)})

    def trusted(each):
        ranges = struct.iter_unpack("<II", isvgen.pack(each)[36:])
        found = {byte for bounds in ranges for byte in range(*bounds)}
        assert found == set(filter(each.trust(), range(64)))
        return {byte - 32 for byte in found}

    assert trusted(view(holes)) == set(range(16)) - holes
    assert trusted(isvgen.merge([view(holes), view(others)])) == set(range(16)) - (holes & others)
    assert bool(isvgen.diff(view(holes), view(others)).only_first) == bool(others - holes)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace('"name"', '"Name"').replace("abab", "ABAB").encode(),
    ],
    ids=["as written", "CRLF and blank lines", "BOM", "UTF-16", "gzip", "other case"],
)
def test_a_file_saved_another_way_reads_the_same(isv, path, resave):
    path.write_bytes(resave(path.read_text()))
    assert isvgen.load(path) == isv


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:-20], "not a whole perspective-isv file"),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: "[]", "lacks"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "version 4"),
        (lambda text: text.replace('"size": 8', '"size": 8, "holes": [[4, 9]]'), "holes of"),
        (lambda text: text.replace('"size": 8', '"size": 8, "holes": [[4, 4]]'), "holes of"),
        (lambda text: text.replace('"offset": 48', '"offset": 47'), "vfs_read.cold overlaps"),
        (lambda text: text.replace('"size": 100', '"size": 4000'), "outside the kernel's text"),
        (lambda text: text.replace('"size": 8', '"size": -8'), "functions.1.size"),
        (lambda text: text.replace("a test", r"\u001b[2J"), "origin"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(path, damage, cause):
    path.write_text(damage(path.read_text()))
    with pytest.raises(IsvError, match=cause):
        isvgen.load(path)


def test_a_decompression_bomb_is_refused(path):
    path.write_bytes(gzip.compress(b" " * (file.MAX_BYTES + 1), compresslevel=1))
    with pytest.raises(IsvError, match="larger than the limit"):
        isvgen.load(path)


@REUSES_FIXTURES
@given(position=st.integers(0, 600), junk=st.binary(max_size=4))
def test_any_damage_gives_a_view_or_our_error(isv, path, position, junk):
    whole = file.dumps(isv).encode()
    path.write_bytes(whole[:position] + junk + whole[position + 1 :])
    try:
        assert isvgen.pack(isvgen.load(path)).startswith(blob.MAGIC)
    except IsvError as error:
        assert str(path) in str(error)


@REUSES_FIXTURES
@given(slots=st.sets(st.integers(0, 63)))
def test_a_blob_has_the_views_bytes_in_the_fewest_ranges(isv, slots):
    members = tuple(isvgen.Member(name="f", offset=8 * s, size=8, reason="") for s in slots)
    packed = isvgen.pack(isv.model_copy(update={"functions": members}))
    ranges = list(struct.iter_unpack("<II", packed[36:]))
    assert packed[12:36] == b"\xab" * 20 + struct.pack("<I", len(ranges))
    assert [b // 8 for start, end in ranges for b in range(start, end, 8)] == sorted(slots)
    assert len(ranges) == sum(slot - 1 not in slots for slot in slots)


def test_the_blobs_constants_are_the_kernels():
    header = (LINUX_PATCHES / "src/include/uapi/linux/perspective.h").read_text()
    defined = dict(re.findall(r"#define PERSPECTIVE_ISV_(\w+)\s+([^\t\n]*)", header))
    assert defined == {
        "MAGIC": f'"{blob.MAGIC.decode()}"',
        "VERSION": str(blob.VERSION),
        "VERSION_PARTS": str(blob.WITH_PARTS),
        "MODULE": str(blob.MODULE),
        "BPF": str(blob.BPF),
        "MAX_BYTES": f"(1 << {blob.MAX_BYTES.bit_length() - 1})",
    }


def test_a_failed_save_leaves_nothing_behind(isv, tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(OSError, match="cannot write"):
        isvgen.save(isv, tmp_path / "taken")
    assert [entry.name for entry in tmp_path.iterdir()] == ["taken"]


def test_show_and_pack(isv, path, capsys):
    assert main(["isv", "show", str(path)]) == 0
    assert "3 of 40 (92.5% left out)" in capsys.readouterr().out
    assert main(["isv", "show", str(path), "--functions"]) == 0
    assert capsys.readouterr().out == "entry_SYSCALL_64\nvfs_read\nvfs_read.cold\n"
    assert main(["isv", "show", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["text_bytes"] == 140
    assert main(["isv", "pack", str(path), "-o", str(path.with_name("blob"))]) == 0
    assert path.with_name("blob").read_bytes() == isvgen.pack(isv)
