import bz2
import gzip
import lzma
import tarfile
import tempfile

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from archives import Link, docker_files, oci_files, tar
from isvgen import IsvError, layers, open_root
from resaving import each_way

LOWER = tar(
    {
        "./usr/bin/app": b"old",
        "bin": Link("usr/bin"),
        "etc/gone": b"",
        "var/hidden": b"",
        "usr/bin/twin": Link("./usr/bin/app", tarfile.LNKTYPE),
        "usr/bin/absolute": Link("/usr/bin/app"),
    }
)
UPPER = tar({"bin/app": b"new", "etc/.wh.gone": b"", "var/kept": b"kept", "var/.wh..wh..opq": b""})
MERGED = {"/usr/bin/app": b"new", "/usr/bin/twin": b"old", "/var/kept": b"kept"}


def files_of(root):
    return {path: entry.source.read_bytes() for path, entry in root.walk() if entry.kind == "file"}


@pytest.mark.parametrize("layout", [docker_files, oci_files])
@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, zstandard.compress, lzma.compress, bz2.compress]
)
def test_layers_stack_as_in_a_container(saved, layout, compress):
    process = {"Entrypoint": ["app"], "Cmd": ["-v"], "Env": ["PATH=/bin"], "WorkingDir": "/var"}
    files = layout([compress(LOWER), compress(UPPER)], **process)
    with open_root(saved(compress(tar(files)))) as root:
        assert files_of(root) == MERGED
        assert (root.entrypoint, root.arguments) == (["app"], ["-v"])
        assert root.find_program("app") == "/bin/app"
        assert root.file("/bin/absolute").read_bytes() == b"new"
        assert root.file("kept").read_bytes() == b"kept"


@each_way
def test_an_image_may_be_a_folder_with_its_index_saved_another_way(tmp_path, resave):
    files = oci_files([LOWER, UPPER])
    files["index.json"] = resave(files["index.json"].decode().replace(",", ",\n"))
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with open_root(tmp_path) as root:
        assert files_of(root) == MERGED


def test_no_link_leads_out_of_a_root_folder(tmp_path):
    (tmp_path / "secret").write_text("of the host")
    (tmp_path / "root").mkdir()
    for name, target in {"up": "../secret", "over": tmp_path / "secret", "loop": "loop"}.items():
        (tmp_path / "root" / name).symlink_to(target)
    with open_root(tmp_path / "root") as root:
        assert [root.file(path) for path in ("/up", "/over", "/loop", "/../secret")] == [None] * 4
        (tmp_path / "root/secret").write_text("its own")
        assert root.file("/up").read_text() == "its own"


def long_header():
    member = tarfile.TarInfo("x")
    member.type, member.size = tarfile.GNUTYPE_LONGNAME, 1 << 30
    return member.tobuf(tarfile.GNU_FORMAT)


def hostile_layers(outside):
    yield "`..` in its path", tar({"a/../../victim": b"x"})
    yield "`..` in its path", tar({"../.wh.victim": b""})
    yield "links out of the image", tar({"a/up": Link("../../victim")})
    yield "through a link", tar([("out", Link(str(outside))), ("out/victim", b"x")])
    yield "no file of the image", tar({"twin": Link(f"{outside}/victim", tarfile.LNKTYPE)})
    yield "no file of the image", tar({"twin": Link("../victim", tarfile.LNKTYPE)})
    yield "path of more than", tar({"a/" * 3000: None})
    yield "decompression bomb", zstandard.compress(tar({"zeros": bytes(80 << 20)}))
    yield "header is over the limit", long_header()
    yield "not a whole tar file", gzip.compress(tar({"a": bytes(range(256)) * 99}))[:300]
    yield "not a whole tar file", tar({"a": b"", "b": b""})[:700]
    yield "not a whole tar file", tar({"a": b"", "b": b""}).replace(b"b\0\0\0", b"c\0\0\0", 1)


@pytest.mark.parametrize("wrap", [bytes, lambda layer: tar(docker_files([layer]))])
def test_a_hostile_image_is_refused_and_writes_nothing(saved, tmp_path, monkeypatch, wrap):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "victim").write_text("untouched")
    for cause, layer in hostile_layers(tmp_path):
        with pytest.raises(IsvError, match=cause), open_root(saved(wrap(layer))):
            pass
        assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"victim": "untouched"}


def test_too_many_entries_are_refused(saved, monkeypatch):
    monkeypatch.setattr(layers, "MAX_ENTRIES", 3)
    with pytest.raises(IsvError, match="limit of 3 entries"), open_root(saved(LOWER)):
        pass


def damaged_images():
    whole = oci_files([LOWER])
    layer = next(name for name, content in whole.items() if content == LOWER)
    yield "has another hash", whole | {layer: UPPER}
    yield "it lacks 'blobs/", {name: whole[name] for name in whole if name != layer}
    yield "has 0 images for linux/amd64", oci_files([LOWER], ["riscv64"])
    docker = docker_files([LOWER])
    yield "not x86-64", docker | {"config.json": b'{"architecture": "arm64"}'}
    yield "has `..` in it", docker | {"manifest.json": b'[{"Config": "../x", "Layers": []}]'}
    yield "limit of 256 layers", docker_files([b""] * 257)


def test_a_damaged_image_is_refused_with_the_cause(saved):
    for cause, files in damaged_images():
        with pytest.raises(IsvError, match=cause), open_root(saved(tar(files))):
            pass


paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)


@given(st.lists(st.tuples(paths, st.none() | st.binary(max_size=3)), max_size=8))
def test_a_later_layer_replaces_or_whites_out_an_earlier_one(saved, changes):
    expected, stack = {}, []
    for path, content in changes:
        expected = {
            old: data
            for old, data in expected.items()
            if not (f"{old}/".startswith(f"/{path}/") or f"/{path}".startswith(f"{old}/"))
        }
        if content is None:
            folder, _, name = path.rpartition("/")
            stack.append(tar({f"{folder}/.wh.{name}": b""}))
        else:
            stack.append(tar({path: content}))
            expected[f"/{path}"] = content
    with open_root(saved(tar(docker_files(stack)))) as root:
        assert files_of(root) == expected
