import bz2
import gzip
import json
import lzma
import subprocess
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


def test_links_are_followed_inside_the_root_and_nothing_is_written_outside(saved, tmp_path):
    (tmp_path / "victim").write_text("untouched")
    links = {
        "run": None,
        "var/run": Link("/run"),
        "etc/mtab": Link("../../../run/mounts"),
        "host": Link(str(tmp_path)),
        "climbing": Link("../" * 20 + str(tmp_path)),
    }
    written = {"var/run/mounts": b"1", "host/victim": b"2", "climbing/new": b"3", "a/../b": b"4"}
    with open_root(saved(tar(docker_files([tar(links), tar(written)])))) as root:
        inside = {f"{tmp_path}/victim": b"2", f"{tmp_path}/new": b"3"}
        assert files_of(root) == {"/run/mounts": b"1", "/b": b"4", **inside}
        assert root.file("/etc/mtab").read_bytes() == b"1"
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"victim": "untouched"}


@pytest.mark.parametrize("options", ["--gzip", "--sparse", "--sparse --format=posix"])
def test_a_large_empty_file_is_no_bomb_and_takes_no_room(tmp_path, options):
    size = 100 << 20 if options == "--gzip" else 300 << 30
    with (tmp_path / "lastlog").open("wb") as file:
        file.seek(size // 2)
        file.write(b"a login")
        file.truncate(size)
    (tmp_path / "next").write_text("intact")
    pack = ["tar", "-cf", "root.tar", *options.split(), "lastlog", "next"]
    subprocess.run(pack, cwd=tmp_path, check=True)
    (tmp_path / "lastlog").unlink()
    with open_root(tmp_path / "root.tar") as root, root.file("/lastlog").open("rb") as file:
        file.seek(size // 2 - 1)
        assert file.read(9) == b"\0a login\0"
        status = root.file("/lastlog").stat()
        assert (status.st_size, status.st_blocks < 1000) == (size, True)
        assert root.file("/next").read_text() == "intact"


@pytest.mark.parametrize("kind", [tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE])
def test_a_hard_link_to_a_device_is_absent_as_the_device_is(saved, kind):
    lower = {"dev/one": Link("", kind), "two": Link("dev/one", tarfile.LNKTYPE), "three": b"old"}
    upper = {"three": Link("two", tarfile.LNKTYPE), "kept": b""}
    with open_root(saved(tar(docker_files([tar(lower), tar(upper)])))) as root:
        assert files_of(root) == {"/kept": b""}


@pytest.mark.parametrize("whiteout", [".wh.usr", "usr/.wh.bin", "usr/.wh..wh..opq", ".wh..wh..opq"])
@pytest.mark.parametrize("written", ["usr/bin/app", "bin/app"])
def test_a_whiteout_hides_only_lower_layers(saved, whiteout, written):
    lower = tar({"usr/bin/old": b"", "bin": Link("usr/bin")})
    for upper in ({written: b"new", whiteout: b""}, {whiteout: b"", "usr/bin/app": b"new"}):
        with open_root(saved(tar(docker_files([lower, tar(upper)])))) as root:
            assert files_of(root) == {"/usr/bin/app": b"new"}


def test_a_whiteout_spares_the_file_of_its_name_in_its_own_layer(saved):
    stack = [tar({"app": b"old"}), tar({"app": b"new", ".wh.app": b""})]
    with open_root(saved(tar(docker_files(stack)))) as root:
        assert files_of(root) == {"/app": b"new"}


def built_for(saved, files):
    with open_root(saved(tar(files))) as root:
        return root.environment["BUILT_FOR"]


def test_the_lowest_variant_of_amd64_that_is_there_is_taken(saved):
    assert built_for(saved, oci_files([LOWER], ["amd64/v3", "amd64", "arm64"])) == "amd64"
    files = oci_files([LOWER], ["arm64/v1", "amd64/v3", "amd64/v2"])
    assert built_for(saved, files) == "amd64/v2"

    configs = [name for name, content in files.items() if b"BUILT_FOR" in content]
    listing = json.dumps([{"Config": name, "Layers": []} for name in configs]).encode()
    assert built_for(saved, files | {"manifest.json": listing}) == "amd64/v2"

    digest = configs[-1].rpartition("/")[2].encode()
    pulled = {name: content for name, content in files.items() if digest not in content}
    assert built_for(saved, pulled) == "amd64/v3"


def test_a_working_folder_is_made_and_names_may_have_spaces(saved):
    process = {"Env": ["PATH=/my tools"], "WorkingDir": "/my work"}
    with open_root(saved(tar(docker_files([tar({"my tools/my app": b"x"})], **process)))) as root:
        assert root.find_program("my app") == "/my tools/my app"
        assert root.file("../my tools/my app").read_bytes() == b"x"


def header(kind, size):
    member = tarfile.TarInfo("x")
    member.type, member.size = kind, size
    return member.tobuf(tarfile.GNU_FORMAT)


def hostile_layers(outside):
    yield "`..` in its path", tar({"a/../../victim": b"x"})
    yield "`..` in its path", tar({"../.wh.victim": b""})
    yield "loop of links", tar({"loop": Link("/loop"), "loop/victim": b"x"})
    yield "no file of the image", tar({"twin": Link(f"{outside}/victim", tarfile.LNKTYPE)})
    yield "no file of the image", tar({"twin": Link("../victim", tarfile.LNKTYPE)})
    yield "path of more than", tar({"a/" * 3000: None})
    yield "decompression bomb", zstandard.compress(tar({"ones": b"1" * (80 << 20)}))
    yield "unpacks to more than the limit", header(tarfile.REGTYPE, 17 << 30)
    yield "header is over the limit", header(tarfile.GNUTYPE_LONGNAME, 1 << 30)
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
    yield "has 2 images for linux/amd64", oci_files([LOWER], ["amd64", "amd64/v1"])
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
