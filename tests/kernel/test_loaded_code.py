"""Modules and BPF programs in views, on Debian's configuration. One boot makes the observations."""

import hashlib
import struct
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import isvgen
from guest_shell import observe
from isvgen import blob
from perspective_sim.build import kernel
from perspective_sim.config.kernel import DEBIAN_CONFIG, KernelSpec
from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest

pytestmark = [pytest.mark.guest, pytest.mark.slow]

FOLDER = Path(__file__).with_name("modules")
CHECKED = KernelSpec(fragments=("check",), last_fragment=DEBIAN_CONFIG)
OPTIONS = ["perspective=on", "mitigations=off"]
LOADS = 20


def program(result):
    """It reads its packet's length again and again, each time behind a branch."""
    read_length, leave_if_empty = (0x61, 0x12, 0, 0), (0x15, 0x02, 0, 0)
    code = [(0xB7, 0, 0, result)]
    for left in reversed(range(LOADS)):
        code += [read_length, (*leave_if_empty[:2], 2 * left, 0)]
    return b"".join(struct.pack("<BBhi", *each) for each in [*code, (0x95, 0, 0, 0)])


NAMED, OTHER = program(1), program(2)
TAG = hashlib.sha1(NAMED, usedforsecurity=False).hexdigest()[:16]

PREPARE = r"""
tar -xf /job/root.tar -C / bin/bpf
mkdir a b
put a/perspective.enable 1
put b/perspective.enable 1
inside() { sh -c 'echo $$ >/sys/fs/cgroup/a/cgroup.procs; exec "$@"' sh "$@"; }
bytes() { say "$1" "$(field a isv_bytes)"; }
found() { say "$1" "$(awk -v kind="$2" '$2 == kind { print $3 }' /proc/perspective_check)"; }
"""
SAFEGUARDS = r"""
load both
inside insmod /job/brd.ko
found module_pages module-page-in-a-view
rmmod brd
found freed_module freed-code-trusted
bytes after_unloading
"""
SCRIPT = r"""
container --domain --isv /job/both running /job/root.tar sh -c 'while :; do usleep 9999; done' &
sleep 1
load both
bytes before_loading
insmod /job/brd.ko
bytes loaded
say others "$(field running isv_bytes) $(field b isv_bytes)"
say address "$(cat /sys/module/brd/sections/.text)"
rmmod brd
insmod /job/dummy.ko
say next_address "$(cat /sys/module/dummy/sections/.text)"
bytes another_in_its_place
insmod /job/brd.ko
bytes loaded_elsewhere
say still_running "$(grep -c . running/cgroup.procs)"
load other_build
bytes other_build

load both
for bad in cut_short unsorted touching unknown_kind as_version_1; do try $bad load $bad; done
bytes after_refusals
try shrink load one 'unshare -r'
try widen load both 'unshare -r'
try widen_for_later load later 'unshare -r'
bytes shrunk

deny() { dd if="/job/$1" of=perspective.deny bs=2M status=none; }
load both
deny one
bytes denied
say denial "$(cat perspective.deny)"
rmmod brd
insmod /job/brd.ko
bytes denied_and_reloaded
deny nothing
rmmod brd

count='sed -n s/^isv_bytes.//p a/perspective.stat'
say unnamed_program "$(bpf hold /job/named $count)"
sleep 1 # a program is freed after a grace period
load program
say other_program "$(bpf hold /job/other $count)"
say named_program "$(bpf hold /job/named $count)"
sleep 1
bytes freed_program
deny program
say denied_program "$(bpf hold /job/named $count)"

put running/cgroup.kill 1
rmdir a
sleep 1
insmod /job/brd.ko
say findings "$(awk '$1 == "found" { sum += $3 } END { print sum }' /proc/perspective_check)"
"""


@dataclass(frozen=True)
class Built:
    kernel: kernel.Kernel
    code: isvgen.KernelImage
    files: dict[str, bytes]

    @classmethod
    def of(cls, spec):
        made, modules = kernel.build(spec), kernel.build_modules(spec, ["brd", "dummy"])
        files = {module.name: module.read_bytes() for module in modules}
        files["root.tar"] = image.root_archive(load_workload(str(FOLDER))).read_bytes()
        files |= {"named": NAMED, "other": OTHER}
        return cls(made, isvgen.KernelImage(made.vmlinux, modules), files)

    def view(self, *names):
        return isvgen.Resolver(self.code, symbols_only=True).view_of(names)

    @property
    def one(self):
        return self.view("brd_submit_bio")

    @property
    def both(self):
        return self.view("brd_submit_bio", "brd_do_bvec")

    def observe(self, script, blobs, folder):
        files = self.files | {"both": isvgen.pack(self.both)} | blobs
        return observe(self.kernel, OPTIONS, PREPARE + script, files, folder)


@pytest.fixture(scope="module")
def built():
    return Built.of(CHECKED)


@pytest.fixture(scope="module")
def seen(built, tmp_path_factory):
    one, build_id = isvgen.pack(built.one), bytes.fromhex(built.code.modules["brd"].build_id)
    header, part = one[: blob.HEADER.size], one[blob.HEADER.size :]
    blobs = {
        "one": one,
        "nothing": isvgen.pack(built.view()),
        "program": isvgen.pack(built.view(f"bpf_prog_{TAG}")),
        "other_build": one.replace(build_id, build_id[::-1]),
        "later": one.replace(build_id, build_id[::-1]),
        "cut_short": one[:-4],
        "unsorted": one + part,
        "touching": header
        + blob.PART.pack(blob.MODULE, build_id, 2)
        + struct.pack("<4I", 0, 8, 8, 9),
        "unknown_kind": header + b"\x07" + part[1:],
        "as_version_1": one[:8] + b"\x01" + one[9:],
    }
    return built.observe(SAFEGUARDS + SCRIPT, blobs, tmp_path_factory.mktemp("guest"))


def test_a_modules_functions_are_in_the_views_that_name_them_while_it_is_loaded(seen, built):
    size = str(built.both.text_bytes)
    states = ("before_loading", "loaded", "after_unloading", "loaded_elsewhere")
    assert [seen[state] for state in states] == ["0", size, "0", size]
    assert seen["others"] == f"{size} 0"
    assert int(seen["still_running"]) >= 2


def test_no_other_code_inherits_that_trust(seen):
    assert seen["next_address"] == seen["address"]
    assert (seen["another_in_its_place"], seen["other_build"]) == ("0", "0")


def test_a_bad_part_is_refused_and_changes_nothing(seen, built):
    assert {seen[bad] for bad in ("cut_short", "unknown_kind", "as_version_1")} == {
        "Invalid argument"
    }
    assert {seen["unsorted"], seen["touching"]} == {"Numerical result out of range"}
    assert int(seen["after_refusals"]) == built.both.text_bytes


def test_without_privilege_a_view_only_shrinks(seen, built):
    assert seen["shrink"] == "ok"
    assert {seen["widen"], seen["widen_for_later"]} == {"Operation not permitted"}
    assert int(seen["shrunk"]) == built.one.text_bytes


def test_a_denial_holds_for_a_module_that_is_loaded_again(seen, built):
    left = str(built.both.text_bytes - built.one.text_bytes)
    assert (seen["denied"], seen["denied_and_reloaded"]) == (left, left)
    assert seen["denial"].startswith(f"{built.code.modules['brd'].build_id}+0x")


def test_a_bpf_program_is_only_in_a_view_that_names_it(seen):
    assert int(seen["named_program"]) > 4 * LOADS
    states = ("unnamed_program", "other_program", "freed_program", "denied_program")
    assert {seen[state] for state in states} == {"0"}


def test_the_checker_finds_nothing(seen):
    assert (seen["module_pages"], seen["freed_module"], seen["findings"]) == ("0", "0", "0")


def test_control_without_the_safeguards_it_finds_both_mistakes(tmp_path):
    unsafe = Built.of(replace(CHECKED, patches=(FOLDER / "unsafe.patch",)))
    seen = unsafe.observe(SAFEGUARDS, {}, tmp_path)
    assert int(seen["after_unloading"]) == unsafe.both.text_bytes
    assert int(seen["freed_module"]) > 0
    assert int(seen["module_pages"]) > 0


WORK = {
    "brd": "dd if=/dev/ram0 of=/dev/null bs=4096 count=500 iflag=direct status=none",
    "bpf": "bpf run /job/named 500",
}
MEASURED = r"""
tar -xf root.tar -C / bin/bpf
insmod brd.ko
cd /sys/fs/cgroup
mkdir a
echo 1 >a/perspective.enable
echo full >a/perspective.dsv
dd if=/job/view of=a/perspective.isv bs=2M status=none
echo $$ >a/cgroup.procs
guestctl ready
"""


@pytest.mark.parametrize("work", WORK)
def test_the_hardware_holds_loaded_code_unless_the_view_names_it(built, work, tmp_path):
    def holds(view, name):
        files = built.files | {"view": isvgen.pack(isvgen.with_padding(view, built.code))}
        guest = script_guest(built.kernel, OPTIONS, MEASURED + WORK[work], files)
        trial = Trial(guest, load_machine(), "perspective", tmp_path / name)
        [run] = QemuEngine().measure_together([trial], Watch(900))
        return run.counters["holds_isv_outside"]

    everything = isvgen.merge([isvgen.full_view(built.code), built.view(f"bpf_prog_{TAG}")])
    own = (member for member in everything.functions if not member.module)
    outside = holds(everything.with_functions(own, bpf_programs=()), "outside")
    assert outside - holds(everything, "named") > 500
