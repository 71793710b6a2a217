"""A scheme in the user's own folder: its files, its baseline and its promises."""

from pathlib import Path

import pytest

from perspective_sim.build import kernel
from perspective_sim.build.store import digest
from perspective_sim.cli.main import main
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.config.machine import load_machine
from perspective_sim.config.promises import expected_to_leak, stopped
from perspective_sim.config.scheme import with_baselines
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import InputError


@pytest.fixture
def scheme(tmp_path):
    def write(text, name="mine", choice=None):
        path = tmp_path / f"{name}.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return load_scheme(str(path), choice or KernelChoice())

    return write


def names(*schemes):
    return [each.name for each in with_baselines(schemes)]


def test_a_path_starts_from_the_file_that_names_it(scheme, tmp_path):
    (tmp_path / "base").mkdir()
    for name in ("base/one.patch", "more.config"):
        (tmp_path / name).touch()
    scheme('extends = "unsafe"\nkernel_patches = ["one.patch"]', "base/patched")
    spec = scheme(
        'extends = "base/patched.toml"\nkernel_fragments = ["test", "more.config"]'
    ).kernel
    assert spec.patches == (tmp_path / "base/one.patch",)
    assert spec.fragments == ("test", str(tmp_path / "more.config"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('kernel_patches = ["absent.patch"]', "kernel_patches: there is no .*absent.patch"),
        ('policy_file = "absent.cc"', "policy_file: there is no"),
        ('kernel_flags = ["-O2 -g"]', "kernel_flags.0: this must be one word"),
        ('kernel_patches = "mine.toml"', "valid list"),
        ('kernel_sources = ["~nobody-at-all/x"]', "there is no"),
        ('kernel_sources = [""]', "there is no path"),
        ('linux = "6.6"', "a release is 6.1, 5.10 or 6.12"),
        ('[view]\nisv = "full"\nstops = []', "view: the key 'stops' belongs in another table"),
        ('baseline = "unsave"', "mine.toml: baseline: .* did you mean 'unsafe'"),
        ('baseline = "mine.toml"', "goes round in a circle"),
        ('stops = ["retrun"]', "unknown attack 'retrun'; did you mean 'return'"),
        ('stops = ["no-attack"]', "unknown attack 'no-attack'"),
        ('stops = ["return"]\nleaks = ["Return"]', "return is in both stops and leaks"),
    ],
)
def test_a_mistake_is_named(scheme, text, cause):
    with pytest.raises(InputError, match=cause):
        scheme(f'extends = "unsafe"\n{text}')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('kernel_fragments = ["tunning"]', "did you mean 'tuning'"),
        ('kernel_compiler = "nocc"', "there is no compiler nocc"),
        ('kernel_sources = ["mine.toml"]', "is no folder of kernel sources"),
        ('linux = "5.10"\nkernel_fragments = ["tuning"]', "has no perspective_tune"),
        ('linux = "6.12"\nkernel_fragments = ["tuning"]', "has no perspective_tune"),
        ('linux = "6.12"\nkernel_fragments = ["slab-stats"]', "built with CONFIG_SLUB_STATS"),
        (
            'kernel_profile = { workloads = ["lebench"], program = "mine.toml" }',
            "not an executable",
        ),
        ('kernel_profile = { workloads = ["lebensh"], program = "/bin/true" }', "mean 'lebench'"),
    ],
)
def test_a_kernel_that_cannot_be_built_is_refused_by_a_dry_run(
    scheme, tmp_path, capsys, text, cause
):
    scheme(f'extends = "unsafe"\n{text}')
    (tmp_path / "sweep.toml").write_text('workloads = ["lebench"]\nschemes = ["mine.toml"]')
    assert main(["sweep", str(tmp_path / "sweep.toml"), "--dry-run"]) == 2
    assert cause in capsys.readouterr().err


def test_no_other_baseline_passes_for_unsafe(scheme):
    scheme('extends = "unsafe"\nkernel_fragments = ["tuning"]', "unsafe")
    with pytest.raises(InputError, match="so rename"):
        scheme('extends = "fence"\nbaseline = "unsafe.toml"')


def test_a_baseline_runs_before_its_scheme_and_unsafe_first(scheme):
    mine = scheme('extends = "perspective-tuned"\nbaseline = "tuning-unsafe"')
    assert names(mine, load_scheme("fence")) == ["unsafe", "tuning-unsafe", "mine", "fence"]
    assert mine.model_dump()["baseline"] == "tuning-unsafe"


@pytest.mark.parametrize(
    ("text", "baseline"),
    [
        ('linux = "5.10"', "unsafe-5.10"),
        ('kernel_compiler = "clang"', "unsafe-clang"),
        ('kernel_flags = ["-fno-jump-tables"]', "unsafe"),
    ],
)
def test_another_linux_or_compiler_earns_a_scheme_nothing(scheme, text, baseline):
    mine = scheme(f'extends = "fence"\n{text}')
    theirs = mine.baselines[-1]
    assert (mine.baseline, theirs.name, theirs.policy) == (baseline, baseline, "unsafe")
    assert (theirs.kernel.linux, theirs.kernel.compiler) == (
        mine.kernel.linux,
        mine.kernel.compiler,
    )
    assert not theirs.kernel.flags


def test_the_commands_choice_of_kernel_holds_for_the_baselines_too(scheme):
    choice = KernelChoice("5.10", Path("/last.config"))
    mine = scheme('extends = "fence"\nlinux = "6.1"\nbaseline = "spot"', choice=choice)
    kernels = [each.kernel for each in with_baselines([mine])]
    assert [(k.linux, k.last_fragment) for k in kernels] == [("5.10", choice.config)] * 3


@pytest.mark.guest
def test_all_that_a_kernel_is_built_from_is_in_its_key(scheme, tmp_path):
    (tmp_path / "src").mkdir()
    files = [tmp_path / name for name in ("one.patch", "src/mine.h", "mine.config")]
    for file in files:
        file.write_text("# first\n")
    text = """extends = "unsafe"
    kernel_patches = ["one.patch"]
    kernel_sources = ["src"]
    kernel_fragments = ["mine.config"]
    """
    keys = {digest(kernel.inputs_of(scheme(text).kernel))}
    for file in files:
        file.write_text("CONFIG_SECOND=y\n")
        keys.add(digest(kernel.inputs_of(scheme(text).kernel)))
    for more in ('kernel_flags = ["-fno-jump-tables"]', 'kernel_compiler = "g++"'):
        keys.add(digest(kernel.inputs_of(scheme(text + more).kernel)))
    assert len(keys) == 6


def hardware(mine):
    return mine.machine(load_machine()).hardware


def test_a_cases_name_counts_before_its_kind(scheme):
    mine = scheme(
        'policy = "fence"\nstops = ["active", "store"]\nleaks = ["bounds-page", "passive"]'
    )
    cases = ["bounds-slab", "bounds-page", "store", "return", "store-bypass", "inside-isv"]
    verdicts = [expected_to_leak(case, mine, hardware(mine)) for case in cases]
    assert verdicts == [False, True, False, True, True, None]


@pytest.mark.parametrize(
    ("change", "promised"),
    [
        ("hardware.isv_entries = 256", "27 of 27"),
        ('hardware.transmitters = "loads"', "26 of 27"),
        ('view.isv = "full"', "None"),
        ('policy = "stt"', "None"),
        ('boot_options = ["perspective_unknown=public"]', "None"),
        ('leaks = ["return"]', "0 of 27"),
    ],
)
def test_promises_are_inherited_only_by_the_same_defence(scheme, change, promised):
    mine = scheme(f'extends = "perspective"\n{change}')
    assert str(stopped(mine, hardware(mine))) == promised
