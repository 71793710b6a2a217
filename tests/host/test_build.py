import ctypes
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from perspective_sim.build import plugin
from perspective_sim.build.compiled import cached_build
from perspective_sim.build.kernel.configuration import unhonoured
from perspective_sim.build.store import cached, digest, files_below
from perspective_sim.errors import BuildError
from perspective_sim.guest import image, rootfs


@pytest.fixture
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERSPECTIVE_CACHE", str(tmp_path / "cache"))


@pytest.mark.usefixtures("_own_cache")
def test_an_interrupted_build_does_not_poison_the_cache():
    def interrupted(out):
        (out / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", ["a"], interrupted, "")
    entry = cached("thing", ["a"], lambda out: (out / "whole").touch(), "")
    assert [path.name for path in entry.iterdir()] == ["whole"]


@pytest.mark.usefixtures("_own_cache")
def test_racing_builders_make_an_entry_once():
    made = []
    with ThreadPoolExecutor(4) as pool:
        entries = set(pool.map(lambda _: cached("thing", ["a"], made.append, ""), range(8)))
    assert len(entries) == len(made) == 1


def test_a_digest_follows_contents_and_not_places(tmp_path):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text("same")
    assert digest([tmp_path / "one"]) == digest([tmp_path / "two"])
    (tmp_path / "two/file").write_text("other")
    assert digest([tmp_path / "one"]) != digest([tmp_path / "two"])
    assert digest(["ab", "c"]) != digest(["a", "bc"])


def test_a_digest_sees_into_a_linked_folder_and_survives_a_circle(tmp_path):
    for folder in ("top", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "top/linked").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../top")
    (tmp_path / "elsewhere/file").write_text("before")
    before = digest([tmp_path / "top"])
    (tmp_path / "elsewhere/file").write_text("after")
    assert digest([tmp_path / "top"]) != before
    assert files_below(tmp_path / "top") == [tmp_path / "top/linked/file"]


@pytest.mark.usefixtures("_own_cache")
def test_a_source_that_is_edited_during_its_build_does_not_poison_the_cache(tmp_path):
    source = tmp_path / "source"

    def copy(out):
        (out / "copy").write_text(source.read_text())
        return []

    def edit_and_copy(out):
        source.write_text("edited")
        return copy(out)

    source.write_text("first")
    with pytest.raises(BuildError, match="changed while"):
        cached_build("thing", lambda: [source], edit_and_copy)
    source.write_text("first")
    assert (cached_build("thing", lambda: [source], copy) / "copy").read_text() == "first"


@pytest.mark.usefixtures("_own_cache")
def test_the_plugin_follows_a_header_from_outside_its_folders(tmp_path, monkeypatch):
    for name, folder in {"ROOT": "", "HW": "hw", "QEMU_EXT": "qemu-ext"}.items():
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.setattr(plugin, name, tmp_path / folder)
    needs = SimpleNamespace(compile_flags=[], link_flags=[], versions="")
    monkeypatch.setattr(plugin, "dependencies", lambda: needs)
    exported = 'extern "C" [[gnu::visibility("default")]] int answer() { return ANSWER; }'
    (tmp_path / "hw/policy.cc").write_text(f'#include "my own.hh"\n{exported}\n')
    for answer in (1, 2, 1):
        (tmp_path / "my own.hh").write_text(f"#define ANSWER {answer}\n")
        assert ctypes.CDLL(plugin.build()).answer() == answer


def test_options_that_kconfig_ignored_are_found():
    wanted = "CONFIG_A=y\n# CONFIG_B is not set\n# CONFIG_C is not set\nCONFIG_D=y\n"
    assert unhonoured(wanted, "CONFIG_A=y\nCONFIG_B=y\n") == ["CONFIG_B=n", "CONFIG_D=y"]


@pytest.mark.guest
def test_an_update_of_the_hosts_c_library_rebuilds_the_images(tmp_path, monkeypatch):
    before, updated = image.initramfs(), tmp_path / "libc.a"
    updated.write_bytes(rootfs.static_libc().read_bytes())
    monkeypatch.setattr(rootfs, "static_libc", lambda: updated)
    assert image.initramfs() == before
    updated.write_bytes(updated.read_bytes() + b"\n")
    assert image.initramfs() != before
