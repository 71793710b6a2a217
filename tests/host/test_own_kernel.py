"""The user's own Linux tree and config fragment, short of building them."""

import os

import pytest

from perspective_sim.build.kernel import configuration, kbuild
from perspective_sim.build.kernel.series import Series
from perspective_sim.build.kernel.source import source_of
from perspective_sim.cli.main import main
from perspective_sim.config.kernel import CONFIG_VARIABLE, LINUX_VARIABLE, KernelChoice, KernelSpec

FRAGMENT = "# mine\nCONFIG_HZ_1000=y\n# CONFIG_HZ_100 is not set\n"


@pytest.fixture(autouse=True)
def _unchosen(monkeypatch, tmp_path):
    for name in (LINUX_VARIABLE, CONFIG_VARIABLE):
        monkeypatch.setenv(name, "")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "linux/mm").mkdir(parents=True)
    (tmp_path / "linux/Makefile").write_text("VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 1\n")
    (tmp_path / "linux/mm/a.c").write_text("a")
    return tmp_path / "linux"


@pytest.mark.parametrize(
    "saved",
    [
        FRAGMENT.encode(),
        FRAGMENT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        FRAGMENT.encode("utf-16"),
        FRAGMENT.lower().replace("=y", " = Y ").encode(),
    ],
)
def test_an_own_fragment_has_the_last_word_however_it_was_saved(saved, tmp_path, monkeypatch):
    (tmp_path / "mine.config").write_bytes(saved)
    monkeypatch.setenv(CONFIG_VARIABLE, "mine.config")
    spec = KernelSpec(fragments=("test",)).under(KernelChoice.of())
    wanted = configuration.options(configuration.combined("6.1", spec))
    assert [wanted[f"CONFIG_{n}"] for n in ("HZ_100", "HZ_1000", "PERSPECTIVE_TEST")] == [*"nyy"]


@pytest.mark.parametrize(
    "line", ["# make: KCFLAGS=-O1", "#Make:KCFLAGS = -O1", "# make: KCFLAGS+=-O1"]
)
def test_a_variable_for_make_adds_to_ours_however_it_is_spaced(line, tmp_path):
    (tmp_path / "mine.config").write_text(line)
    config = configuration.combined("6.1", KernelSpec(last_fragment=tmp_path / "mine.config"))
    assert "KCFLAGS=-g1 -O1" in kbuild.variables(config, "gcc")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--linux 5.4", "is no Linux tree: give a tree's folder, or 6.1, 5.10 or 6.12"),
        ("--linux newer", "its Makefile says 6.18"),
        ("--linux linux", "run `make mrproper`"),
        ("--linux 5.10 --kernel-config debian", "needs Linux 6.1, not 5.10"),
        ("--linux 6.12 --kernel-config debian", "needs Linux 6.1, not 6.12"),
        ("--kernel-config absent", "cannot read"),
        ("--kernel-config bad.config", "line 2: want CONFIG_NAME=VALUE"),
    ],
)
def test_what_cannot_be_built_is_named(arguments, cause, tree, tmp_path, capsys):
    (tree / "include/config").mkdir(parents=True)
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer/Makefile").write_text("VERSION = 6\nPATCHLEVEL = 18\n")
    (tmp_path / "bad.config").write_text("CONFIG_A=y\nHZ_1000\n")
    assert main([*arguments.split(), "run", "lebench"]) == 2
    assert cause in capsys.readouterr().err


def test_the_working_tree_follows_the_users_and_only_where_it_changed(tree, tmp_path):
    work = tmp_path / "work"
    first = source_of(str(tree))
    first.refresh(work)
    untouched = (work / "Makefile").stat().st_mtime_ns
    (tree / "mm/a.c").rename(tree / "mm/b.c")
    second = source_of(str(tree))
    second.refresh(work)
    assert first.fingerprint != second.fingerprint
    assert [path.name for path in (work / "mm").iterdir()] == ["b.c"]
    assert (work / "Makefile").stat().st_mtime_ns == untouched


def test_a_linked_file_is_in_the_key_and_is_never_patched_in_place(tree, tmp_path):
    theirs, work, patches = tmp_path / "theirs.c", tmp_path / "work", tmp_path / "patches"
    theirs.write_text("old\n")
    (tree / "mm/linked.c").symlink_to(theirs)
    patches.mkdir()
    (patches / "1.patch").write_text(
        "--- a/mm/linked.c\n+++ b/mm/linked.c\n@@ -1 +1 @@\n-old\n+new\n"
    )
    source = source_of(str(tree))
    source.refresh(work)
    Series({}, [patches / "1.patch"]).apply(work)
    assert ((work / "mm/linked.c").read_text(), theirs.read_text()) == ("new\n", "old\n")
    theirs.write_text("edited\n")
    assert source_of(str(tree)).fingerprint != source.fingerprint


def test_an_object_that_was_cut_short_is_made_again(tmp_path):
    for name, second in (("whole.o", 1), (".whole.o.cmd", 2), (".cut.o.cmd", 1), ("cut.o", 2)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (second, second))
    kbuild._drop_half_written(tmp_path)
    assert [path.name for path in tmp_path.glob("*.o")] == ["whole.o"]


def test_the_choice_of_kernel_leaves_the_environment_alone(tree):
    before = dict(os.environ)
    main(["--linux", str(tree), "--kernel-config", "mine.config", "doctor"])
    assert os.environ == before


def test_debians_configuration_takes_the_place_of_ours_and_runs_images_as_it_is():
    spec = KernelSpec().under(KernelChoice.of(config="Debian"))
    chosen = configuration.options(configuration.combined("6.1", spec))
    assert (chosen["CONFIG_PERSPECTIVE"], chosen["CONFIG_MTD_PHRAM"]) == ("y", "y")
    assert not {"CONFIG_HZ_100", "CONFIG_SWAP"} & chosen.keys()
    assert configuration.fragments_of(spec.with_fragments("images", "check")) == ("check",)
    assert KernelChoice.of(config="debian").arguments() == ["--kernel-config=debian"]
    assert not KernelSpec().under(KernelChoice.of(config="./debian")).is_debians
