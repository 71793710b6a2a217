from concurrent.futures import ThreadPoolExecutor

import pytest

from perspective_sim.build import image, kernel, kernel_tree, rootfs
from perspective_sim.build.store import cached, digest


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


def test_options_that_kconfig_ignored_are_found():
    wanted = "CONFIG_A=y\n# CONFIG_B is not set\n# CONFIG_C is not set\nCONFIG_D=y\n"
    assert kernel.unhonoured(wanted, "CONFIG_A=y\nCONFIG_B=y\n") == ["CONFIG_B=n", "CONFIG_D=y"]


def test_a_kept_tree_follows_changes_to_the_series(tmp_path, monkeypatch):
    tree, patches, new = (tmp_path / name for name in ("tree", "patches", "new"))
    for folder in (tree, patches, new):
        folder.mkdir()
    monkeypatch.setattr(kernel_tree, "PATCHES", patches)
    monkeypatch.setattr(kernel_tree, "NEW_FILES", new)
    (tree / "old.c").write_text("upstream\n")
    (new / "new.c").write_text("ours\n")
    (patches / "1.patch").write_text("--- a/old.c\n+++ b/old.c\n@@ -1 +1,2 @@\n upstream\n+hook\n")

    kernel_tree.apply(tree)
    first = (tree / "old.c").stat()
    kernel_tree.apply(tree)
    assert (tree / "old.c").read_text() == "upstream\nhook\n"
    assert (tree / "old.c").stat().st_ino == first.st_ino

    (patches / "1.patch").unlink()
    (new / "new.c").unlink()
    kernel_tree.apply(tree)
    assert (tree / "old.c").read_text() == "upstream\n"
    assert not (tree / "new.c").exists()


@pytest.mark.guest
def test_an_update_of_the_hosts_c_library_rebuilds_the_images(tmp_path, monkeypatch):
    before, updated = image.initramfs(), tmp_path / "libc.a"
    updated.write_bytes(rootfs.static_libc().read_bytes())
    monkeypatch.setattr(rootfs, "static_libc", lambda: updated)
    assert image.initramfs() == before
    updated.write_bytes(updated.read_bytes() + b"\n")
    assert image.initramfs() != before
