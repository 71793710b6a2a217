"""One working tree serves every kernel, so each series must leave no trace in the next."""

import os

import pytest
from filelock import FileLock

from perspective_sim.build import kernel
from perspective_sim.build.kernel import file_times, series
from perspective_sim.build.kernel.series import Series
from perspective_sim.build.kernel.source import source_of
from perspective_sim.build.store import digest
from perspective_sim.config.kernel import RELEASES, KernelSpec
from perspective_sim.config.scheme_file import built_in_schemes, load_scheme
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import LINUX_PATCHES

HOOK = "--- a/old.c\n+++ b/old.c\n@@ -1 +1,2 @@\n upstream\n+hook\n"
CREATE = "--- /dev/null\n+++ b/lib/made.c\n@@ -0,0 +1 @@\n+made\n"
DELETE = "--- a/old.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-upstream\n"
DATED = (
    "--- linux.orig/old.c\t2024-01-01 00:00:00 +0000\n+++ linux/old.c\t2024-01-02 00:00:00 +0000\n"
    "@@ -1 +1,2 @@\n upstream\n+hook\n"
)
RENAME = "diff --git a/old.c b/new.c\nsimilarity index 100%\nrename from old.c\nrename to new.c\n"
UPSTREAM = {"old.c": "upstream\n"}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/old.c").write_text("upstream\n")
    return tmp_path / "tree"


def contents(tree):
    names = (path.relative_to(tree) for path in tree.rglob("*.c"))
    return {str(name): (tree / name).read_text() for name in names if str(name)[0] != "."}


def file(tree, name, content):
    path = tree.with_name(name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (HOOK, {"old.c": "upstream\nhook\n"}),
        (DATED, {"old.c": "upstream\nhook\n"}),
        (HOOK.replace("\n", "\r\n").encode("utf-8-sig"), {"old.c": "upstream\nhook\n"}),
        (f"From: a mail\nSubject: a hook\n\n{HOOK}-- \n2.39\n", {"old.c": "upstream\nhook\n"}),
        (CREATE, UPSTREAM | {"lib/made.c": "made\n"}),
        (DELETE, {}),
        (DATED.replace("\t", " "), {"old.c": "upstream\nhook\n"}),
        (RENAME, {"new.c": "upstream\n"}),
    ],
)
def test_a_patch_applies_and_is_undone(tree, patch, expected):
    for _ in range(2):
        Series({}, [file(tree, "1.patch", patch)]).apply(tree)
        assert contents(tree) == expected
    Series({}, []).apply(tree)
    assert contents(tree) == UPSTREAM


@pytest.mark.parametrize("name", ["old.c", "new.c"])
def test_a_file_is_laid_over_the_tree_and_taken_off(tree, name):
    Series({name: file(tree, "mine", "mine\n")}, []).apply(tree)
    assert contents(tree) == UPSTREAM | {name: "mine\n"}
    Series({}, []).apply(tree)
    assert contents(tree) == UPSTREAM


def test_a_patch_may_change_a_file_that_the_series_adds(tree):
    patch = file(tree, "1.patch", HOOK.replace("old.c", "new.c"))
    Series({"new.c": file(tree, "ours", "upstream\n")}, [patch]).apply(tree)
    assert contents(tree)["new.c"] == "upstream\nhook\n"


def test_what_does_not_change_is_not_rewritten(tree):
    hooked = Series({}, [file(tree, "1.patch", HOOK)])
    hooked.apply(tree)
    first = (tree / "old.c").stat()
    hooked.apply(tree)
    assert (tree / "old.c").stat().st_mtime_ns == first.st_mtime_ns


@pytest.mark.parametrize(
    "patch",
    [HOOK.replace("upstream", "other"), HOOK.replace("old.c", "absent.c"), "no patch at all\n"],
)
def test_a_patch_that_does_not_fit_is_named_and_changes_nothing(tree, patch):
    with pytest.raises(BuildError, match=r"2\.patch does not fit"):
        Series({}, [file(tree, "1.patch", CREATE), file(tree, "2.patch", patch)]).apply(tree)
    assert contents(tree) == UPSTREAM


def test_an_empty_patch_is_refused(tree):
    with pytest.raises(InputError, match="is empty"):
        Series({}, [file(tree, "1.patch", "\n")]).apply(tree)


def test_a_patch_reaches_nothing_outside_the_tree(tree):
    outside = file(tree, "old.c", "upstream\n")
    with pytest.raises(BuildError):
        Series({}, [file(tree, "1.patch", HOOK.replace("old.c", "../old.c"))]).apply(tree)
    assert outside.read_text() == "upstream\n"


def test_a_specs_patches_follow_ours_in_their_order(tree):
    patches = [file(tree, name, HOOK) for name in ("b.patch", "a.patch")]
    chosen = series.of("6.1", KernelSpec(patches=(patches[0], tree.parent)))
    assert [path.name for path in chosen.patches[-3:]] == ["b.patch", "a.patch", "b.patch"]
    assert chosen.patches[0].name.startswith("0001-perspective")
    with pytest.raises(InputError, match=r"has no \*\.patch"):
        series.of("6.1", KernelSpec(patches=(tree,)))


@pytest.mark.guest
@pytest.mark.parametrize(("release", "allocator"), [("5.10", "mm/slab.h"), ("6.12", "mm/slub.c")])
def test_a_port_applies_to_debians_sources(release, allocator, tmp_path):
    work = source_of(release).working_tree()
    with FileLock(work / ".in-use.lock"):
        series.of(release, KernelSpec()).stage(work, tmp_path)
    assert "perspective_select_cache" in (tmp_path / allocator).read_text()
    assert f"Linux {release}" in (tmp_path / "mm/perspective/release.h").read_text()


def test_every_defences_series_fits_and_belongs_to_a_scheme(tmp_path):
    specs = [load_scheme(name).kernel for name in built_in_schemes()]
    distinct = {(s.linux, s.patches, s.sources): s for s in specs if s.patches or s.sources}
    for number, spec in enumerate(distinct.values()):
        work = source_of(spec.linux).working_tree()
        with FileLock(work / ".in-use.lock"):
            series.of(spec.linux, spec).stage(work, tmp_path / str(number))
    applied = {patch for s in distinct.values() for patch in series.of(s.linux, s).patches}
    of_defences = {
        p for p in LINUX_PATCHES.glob("*/**/*.patch") if p.parent.parent.name not in RELEASES
    }
    assert of_defences <= applied


def test_an_edit_to_the_planted_gadgets_outdates_only_their_kernels(tmp_path):
    (tmp_path / "mm/perspective/test").mkdir(parents=True)
    (tmp_path / "mm/perspective/test/gadgets.S").write_text("edited\n")

    def is_outdated(*fragments):
        specs = (KernelSpec(fragments=fragments, sources=each) for each in ((), (tmp_path,)))
        return len({digest(kernel.inputs_of(spec)) for spec in specs}) == 2

    assert is_outdated("test")
    assert not is_outdated()


def test_a_file_looks_new_only_to_objects_that_saw_another_content(tree):
    os.utime(tree / "old.c", (1, 1))
    plain, hooked = Series({}, []), Series({}, [file(tree, "1.patch", HOOK)])

    def time_for(objects, chosen):
        (tree / objects).mkdir(exist_ok=True)
        chosen.apply(tree)
        file_times.set_for(tree / objects)
        return (tree / "old.c").stat().st_mtime

    assert time_for("first", plain) == 1
    patched = time_for("second", hooked)
    assert patched > 1
    assert time_for("first", plain) == 1
    assert time_for("second", hooked) == patched
    assert time_for("second", plain) >= patched
