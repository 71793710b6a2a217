"""The steps that make views cheaper: what they relax, and what they must not."""

import re

import pytest

from guest_memory import PAGE
from guest_shell import observe
from perspective_sim.config.cases import load_cases
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import View
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.paths import LINUX_PATCHES
from perspective_sim.studies.leaks import runner, stage
from snapshot import Snapshot

pytestmark = pytest.mark.guest
DEFAULT = load_scheme("perspective", KernelChoice.of())
TUNED = load_scheme("perspective-tuned")
IMAGE = 3


@pytest.fixture(scope="module")
def taken(built_kernel, kernel_image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    return Snapshot(built_kernel, kernel_image, folder, TUNED.kernel_options)


def variables_in(image, start, end):
    return sorted(name for address, _, name in image.variables if start <= address < end)


def listed_in(header, entry):
    text = (LINUX_PATCHES / f"src/include/linux/perspective_{header}.h").read_text()
    return sorted(re.findall(entry, text))


def test_the_local_page_has_the_canary_and_the_listed_variables_alone(kernel_image):
    listed = listed_in("percpu", r"#define __section_of_(\w+)")
    assert "current_task" in listed
    assert variables_in(kernel_image, 0, PAGE) == sorted(["fixed_percpu_data", *listed])


@pytest.mark.parametrize(
    ("header", "entry", "bounds"),
    [
        ("data", r"\tPUBLIC\((\w+)\)", "public"),
        ("percpu", r"#define __section_of_(\w+)", "public_per_cpu"),
    ],
)
def test_the_public_pages_hold_each_listed_variable_once_and_nothing_else(
    kernel_image, header, entry, bounds
):
    start, end = (kernel_image.symbol(f"__perspective_{bounds}_{e}") for e in ("start", "end"))
    assert start % PAGE == end % PAGE == 0
    assert variables_in(kernel_image, start, end) == listed_in(f"public_{header}", entry)


def test_of_the_image_only_those_pages_join_read_only_data(taken, kernel_image):
    def granted(symbol):
        page = (kernel_image.symbol(symbol) - taken.registers[1][f"window{IMAGE}"]) // PAGE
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
    ("scheme", "case", "fault"),
    [
        pytest.param(DEFAULT, "shrunk-live", "no-isv-invalidate", id="isv"),
        pytest.param(DEFAULT, "next-frame", "no-page-invalidate", id="dsv"),
        pytest.param(DEFAULT, "bounds-local-page", "wrong-local-page", id="local"),
        pytest.param(DEFAULT, "returned-page", "stale-last-owner", id="recycle"),
        pytest.param(DEFAULT, "bounds-receive-stack", "receive-for-current", id="receive"),
        pytest.param(unpruned(), "owner-change", "no-revoke", id="pool"),
        pytest.param(unpruned(), "bounds-socket", "last-receiver", id="sockets"),
    ],
)
def test_a_step_leaks_only_without_its_safeguard(scheme, case, fault, tmp_path):
    words = load_cases()[case].play
    plays = {"on": words, "off": f"{words} {fault}"}
    assert leaks(scheme, plays, tmp_path) == {"on": False, "off": True}


def test_anothers_descriptor_leaks_only_if_the_dsv_has_everything(tmp_path):
    plays = {"case": load_cases()["bounds-descriptor"].play}
    everything = DEFAULT.model_copy(update={"view": View(isv="dynamic", dsv="full")})
    assert [leaks(each, plays, tmp_path)["case"] for each in (DEFAULT, everything)] == [False, True]


ZEROING = """
mkdir a
put a/perspective.enable 1
taskset -c 0 sh -c 'echo 0 >a/cgroup.procs; dd if=/dev/zero bs=4k count=2000 | cat >/dev/null'
sed 's/^/@perspective seen /' a/perspective.stat
"""


def test_pages_that_come_back_are_granted_without_zeroing(built_kernel, tmp_path):
    def zeroed(*options):
        seen = observe(built_kernel, ["perspective=on", *options], ZEROING, {}, tmp_path)
        return int(seen["pages_zeroed"]) / int(seen["pages_granted"])

    assert zeroed() < 0.2 < 0.8 < zeroed("perspective_without=recycle")


@pytest.mark.parametrize("option", ["perspective_without=pool", "perspective_tune=pol"])
def test_a_step_that_the_option_lacks_stops_the_boot(built_kernel, tmp_path, option):
    with pytest.raises(RunError, match="perspective: cannot start"):
        observe(built_kernel, ["perspective=on", option], "true", {}, tmp_path)


COPIES = """
dd if=/dev/urandom of=/job/a bs=1000 count=77 2>/dev/null
for size in 127 128 129 4099 70001; do
    dd if=/job/a bs=$size 2>/dev/null | dd of=/job/b bs=$size 2>/dev/null
    cmp /job/a /job/b
done
echo @perspective seen copies equal
"""


def test_fenced_copies_are_whole(built_kernel, tmp_path):
    options = ["perspective=on", "perspective_fence_copies=on"]
    assert observe(built_kernel, options, COPIES, {}, tmp_path) == {"copies": "equal"}


@pytest.mark.parametrize("case", ["bounds-global", "bounds-per-cpu"])
def test_a_variable_that_is_not_listed_leaks_only_if_all_are_public(case, tmp_path):
    plays = {case: load_cases()[case].play}
    everything = unpruned(boot_options=["mitigations=off", "perspective_unknown=public"])
    assert [leaks(each, plays, tmp_path)[case] for each in (unpruned(), everything)] == [
        False,
        True,
    ]
