"""The tuned kernel: what its steps relax, and what they must not."""

import re

import pytest

import isvgen
from guest_memory import PAGE
from perspective_sim.build import kernel
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.paths import LINUX_PATCHES
from perspective_sim.studies.leaks import runner, stage
from snapshot import Snapshot

pytestmark = [pytest.mark.guest, pytest.mark.slow]
TUNED = load_scheme("perspective-tuned")
IMAGE = 3


@pytest.fixture(scope="module")
def image():
    return isvgen.KernelImage(kernel.build(TUNED.kernel).vmlinux)


@pytest.fixture(scope="module")
def taken(image, tmp_path_factory):
    built = kernel.build(TUNED.kernel)
    return Snapshot(built, image, tmp_path_factory.mktemp("guest"), TUNED.kernel_options)


@pytest.mark.parametrize(
    ("header", "entry", "bounds"),
    [
        ("data", r"\tPUBLIC\((\w+)\)", "public"),
        ("percpu", r"#define __public_(\w+)", "public_per_cpu"),
    ],
)
def test_the_public_pages_hold_each_listed_variable_once_and_nothing_else(
    image, header, entry, bounds
):
    listed = (LINUX_PATCHES / f"src/include/linux/perspective_public_{header}.h").read_text()
    start, end = (image.symbol(f"__perspective_{bounds}_{edge}") for edge in ("start", "end"))
    gathered = [name for address, _, name in image.variables if start <= address < end]
    assert start % PAGE == end % PAGE == 0
    assert sorted(gathered) == sorted(re.findall(entry, listed))


def test_of_the_image_only_those_pages_join_read_only_data(taken, image):
    def granted(symbol):
        page = (image.symbol(symbol) - taken.registers[1][f"window{IMAGE}"]) // PAGE
        return page in taken.dsv(1, IMAGE)

    assert granted("__perspective_public_start")
    assert not any(map(granted, ("__perspective_public_end", "init_task", "base_crng")))


def test_a_pooled_page_stays_with_its_owner_and_no_view_has_anothers_data(taken):
    assert len(taken.tagged[2, "freed"] & taken.dsv(2)) > 500
    assert not taken.dsv(1) & taken.frames_with_tags_of(2)
    assert not taken.dsv(2) & taken.frames_with_tags_of(1)


def leaks(scheme, plays, folder):
    trial = Trial(stage.guest_for(scheme), scheme.machine(load_machine()), scheme.policy, folder)
    [cells] = runner.perform(QemuEngine(), [trial], plays, Watch(600))
    return {name: cell.leaks for name, cell in cells.items()}


def unpruned(**changes):
    view = TUNED.view.model_copy(update={"isv": "dynamic"})
    return TUNED.model_copy(update={"view": view, **changes})


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("owner-change", "no-revoke"),  # the pool
        ("next-frame", "no-page-invalidate"),  # DSV entries of several pages
        ("bounds-socket", "last-receiver"),  # sockets
        ("shrunk-live", "no-isv-invalidate"),  # coarse ISV entries
    ],
)
def test_a_relaxation_leaks_only_without_its_safeguard(case, fault, tmp_path):
    words = load_cases()[case].play
    plays = {"on": words, "off": f"{words} {fault}"}
    assert leaks(unpruned(), plays, tmp_path) == {"on": False, "off": True}


@pytest.mark.parametrize("case", ["bounds-global", "bounds-per-cpu"])
def test_a_variable_that_is_not_listed_leaks_only_if_all_are_public(case, tmp_path):
    plays = {case: load_cases()[case].play}
    everything = unpruned(boot_options=["mitigations=off", "perspective_unknown=public"])
    assert [leaks(each, plays, tmp_path)[case] for each in (unpruned(), everything)] == [
        False,
        True,
    ]
