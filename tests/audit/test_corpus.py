"""Reading syzkaller's programs and its database. Nothing here runs them."""

import gzip
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, syscalls
from perspective_sim.errors import InputError
from perspective_sim.views.auditor.programs import corpus
from perspective_sim.views.auditor.programs.program import Call, Pointer, Result
from resaving import each_way

SAMPLE = Path(__file__).with_name("programs.syz")
GETPID, GETUID = (Call("getpid", ()),), (Call("getuid", ()),)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "given"

    def read(content, allowed=syscalls.NUMBERS):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return corpus.read([path], allowed)

    return read


def record(key, text):
    head = struct.pack("<II", 0xFEE1BAD, len(key)) + key
    if text is None:
        return head + b"\xff" * 8
    packed = zlib.compress(text, wbits=-15)
    return head + struct.pack("<QI", 1, len(packed)) + packed


def database(*records, version=2):
    return struct.pack("<II", 0xBADDB, version) + bytes(8 * (version > 1)) + b"".join(records)


def test_a_program_is_laid_out_as_the_kernel_reads_it(read):
    found = read(SAMPLE.read_text())
    calls = {call.name: call for call in found.programs[0]}
    address = calls["bind$inet"].arguments[1]
    assert (address.offset, address.parts[0][:8].hex()) == (0x40, "02004e217f000001")
    vector = Pointer((Pointer((b"\xc0\xff\xee",), 0xC0), struct.pack("<Q", 3)), 0x100)
    assert calls["sendmsg$inet"].arguments[1].parts == (bytes(16), vector, b"\1" + bytes(31))
    assert calls["pipe2"].makes() == [2, 3]
    assert calls["write"].arguments[1].parts == (b"\1", Result(0))
    assert calls["openat"].arguments[1].parts == (b"/proc/self/net/tcp\0",)
    [request, _] = calls["sendmsg$nl_route"].arguments[1].parts[1].parts
    assert request.parts == (struct.pack("<IHHIII", 0x14, 0x16, 0x301, 0, 0, 2),)
    assert (found.skipped, found.guessed) == ({"syz_usb_disconnect": 1}, 1)


@each_way
def test_every_way_of_saving_it_reads_alike(read, resave):
    assert read(resave(SAMPLE.read_text())) == read(SAMPLE.read_text())


def test_calls_outside_the_view_are_left_out_and_named(read):
    found = read("getpid()\ngetuid()\n", ["getuid"])
    assert found.programs == [GETUID]
    assert "getpid" in next(found.notes())
    with pytest.raises(InputError, match=r"has no program to run.*getpid"):
        read("getpid()\n", ["getuid"])


@pytest.mark.parametrize("version", [1, 2])
def test_a_database_has_the_last_value_of_each_key_that_is_not_deleted(read, version):
    log = [(b"a", b"sync()\n"), (b"b", b"sync()\n"), (b"a", b"getpid()\n"), (b"b", None)]
    data = database(*(record(*each) for each in log), record(b"c", b"getuid()"), version=version)
    assert read(data).programs == read(gzip.compress(data)).programs == [GETPID, GETUID]


def test_a_folder_stands_for_its_corpus_or_else_for_its_files(tmp_path):
    (tmp_path / "one").write_text("getpid()\n# program 2\ngetuid()\n")
    (tmp_path / ".hidden").write_text("no program")
    assert corpus.read([tmp_path], syscalls.NUMBERS).programs == [GETPID, GETUID]
    (tmp_path / "corpus.db").write_bytes(database(record(b"a", b"getuid()")))
    assert corpus.read([tmp_path], syscalls.NUMBERS).programs == [GETUID]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("getpid()\n\nread(0x0, 0x1\n", r"line 3: ',' or '\)' is missing before the end"),
        ("int main(void) {\n", "line 1: it is no call"),
        ('write(0x1, &AUTO="abc", 0x1)', "not pairs of hexadecimal digits"),
        ("write(0x1, &AUTO='\\q', 0x1)", "unknown escape"),
        ("write(0x1, &(0x10)='', 0x1)", "an address is below"),
        ("getpid() getuid()", "'getuid' follows the call"),
        ("read(" + "[" * 100_000, "nests deeper than the limit of 64"),
        ("", "has no program to run"),
        (database(record(b"a", b"getpid()"))[:-2], "ends in the middle of a record"),
        (database(b"junk"), "no record starts at byte 16"),
        (database(version=3), "of version 3"),
        (database(record(b"key", b"getpid(")), "record 'key', line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_the_limits_hold(read, monkeypatch):
    huge = 'read(0x0, &AUTO=""/0xffffffffffff, 0x1)\n'
    found = read(f"getpid()\n# program 2\n{huge}# program 3\n" + "getuid()\n" * 1025)
    assert (found.programs, found.too_large) == ([GETPID], 2)
    monkeypatch.setattr(corpus, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit of 1,000 bytes"):
        read(database(record(b"a", bytes(100_000))))
    monkeypatch.setattr(corpus, "MOST_PROGRAMS", 1)
    with pytest.raises(InputError, match="past the limit of 1 programs"):
        read("getpid()\n# program 2\ngetuid()\n")


@given(st.booleans(), st.integers(0, 1200), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_in_words(read, packed, start, length, other):
    data = database(record(b"a", SAMPLE.read_bytes())) if packed else SAMPLE.read_bytes()
    start %= len(data)
    try:
        assert read(data[:start] + other + data[start + length :]).programs
    except (InputError, IsvError) as error:
        assert "given" in str(error)
