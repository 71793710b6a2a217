"""The cgroup interface, driven from a shell in the guest. One boot makes every observation."""

import pytest

import isvgen
from guest_shell import observe
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image

pytestmark = pytest.mark.guest

SCRIPT = r"""
mkdir a b busy
sleep 100 &
put busy/cgroup.procs $!
try enable_populated put busy/perspective.enable 1
try isv_without_domain dd if=/job/small of=a/perspective.isv status=none
try enable_unprivileged unshare -r sh -c 'echo 1 >a/perspective.enable'
put a/perspective.enable 1
put b/perspective.enable 1
put a/cgroup.subtree_control +perspective
mkdir a/child a/sibling
say inherited "$(($(field a view_id) == $(field a/child view_id)))"
try enable_nested put a/child/perspective.enable 1

try join put a/child/cgroup.procs $!
try move_within put a/sibling/cgroup.procs $!
try move_to_other_domain put b/cgroup.procs $!
try move_to_host put cgroup.procs $!

say new_isv "$(field a isv_bytes)"
try load load large
for bad in truncated foreign beyond unsorted oversized; do try $bad load $bad; done
say after_refusals "$(field a isv_bytes)"
try shrink_unprivileged load small 'unshare -r'
try widen_unprivileged load large 'unshare -r'
say after_shrinking "$(field a isv_bytes)"

dd if=/job/large of=b/perspective.isv bs=2M status=none
deny() { $2 dd if="/job/$1" of=perspective.deny bs=2M status=none; }
both() { say "$1" "$(field a isv_bytes) $(field b isv_bytes)"; }
try deny_unprivileged deny small 'unshare -r'
try deny deny small
both after_denial
say denied "$(head -n 1 perspective.deny)"
try deny_truncated deny truncated
try deny_foreign deny foreign
load large
both loaded_while_denied
deny nothing
both after_lifting
load large
both loaded_after_lifting
try full_dsv_unprivileged unshare -r sh -c 'echo full >a/perspective.dsv'
try bad_dsv put a/perspective.dsv most
say dsv "$(cat a/perspective.dsv)"

mkdir c
put c/perspective.enable 1
say pages_when_new "$(field c dsv_pages)"
rmdir c
sleep 2
for round in $(seq 20); do
    container --domain --isv /job/large c /job/root.tar lebench thread=3 poll-1000=1 >/dev/null
    sleep 1
    [ "$round" != 1 ] || say first_id "$(field c view_id)"
    [ "$round" != 1 ] || say reassigned "$(field c slab_pages_reassigned)"
    rmdir c
done
sleep 2
mkdir c
put c/perspective.enable 1
say reused "$(field c view_id) $(field c isv_bytes) $(field c dsv_pages)"
rmdir c
sleep 25
say clones_left "$(grep -c '@[3-9]' /proc/slabinfo) $(grep -c '@1 ' /proc/slabinfo)"
"""


@pytest.fixture(scope="module")
def views(kernel_image):
    functions = isvgen.full_view(kernel_image).functions
    return {
        name: isvgen.Isv.of(kernel_image, "test", name, functions[:count:2])
        for name, count in (("small", 10), ("large", 9000))
    }


@pytest.fixture(scope="module")
def seen(built_kernel, kernel_image, views, tmp_path_factory):
    small = isvgen.pack(views["small"])
    files = {
        "root.tar": image.root_archive(load_workload("lebench")).read_bytes(),
        "small": small,
        "large": isvgen.pack(views["large"]),
        "nothing": isvgen.pack(isvgen.empty_view(kernel_image)),
        "truncated": small[:-8],
        "foreign": small[:12] + bytes(20) + small[32:],
        "beyond": small[:-4] + b"\xff\xff\xff\x7f",
        "unsorted": small[:-16] + small[-8:] + small[-16:-8],
        "oversized": small + bytes(1 << 20),
    }
    return observe(
        built_kernel, ["perspective=on"], SCRIPT, files, tmp_path_factory.mktemp("guest")
    )


@pytest.mark.parametrize(
    ("action", "outcome"),
    [
        ("enable_populated", "Device or resource busy"),
        ("enable_unprivileged", "Operation not permitted"),
        ("enable_nested", "File exists"),
        ("inherited", "1"),
        ("join", "ok"),
        ("move_within", "ok"),
        ("move_to_other_domain", "Operation not permitted"),
        ("move_to_host", "Operation not permitted"),
        ("isv_without_domain", "No such device"),
        ("new_isv", "0"),
        ("load", "ok"),
        ("truncated", "Invalid argument"),
        ("foreign", "Exec format error"),
        ("beyond", "Numerical result out of range"),
        ("unsorted", "Numerical result out of range"),
        ("oversized", "Argument list too long"),
        ("shrink_unprivileged", "ok"),
        ("widen_unprivileged", "Operation not permitted"),
        ("deny_unprivileged", "Operation not permitted"),
        ("deny", "ok"),
        ("deny_truncated", "Invalid argument"),
        ("deny_foreign", "Exec format error"),
        ("full_dsv_unprivileged", "Operation not permitted"),
        ("bad_dsv", "Invalid argument"),
        ("dsv", "owned"),
    ],
)
def test_outcome(seen, action, outcome):
    assert seen[action] == outcome


def test_a_refused_isv_leaves_the_old_one_in_force(seen, views):
    assert int(seen["after_refusals"]) == views["large"].text_bytes
    assert int(seen["after_shrinking"]) == views["small"].text_bytes


def test_denied_functions_leave_every_view_and_return_only_with_a_load(seen, views):
    large, rest = views["large"].text_bytes, views["large"].without(views["small"]).text_bytes
    assert seen["after_denial"] == f"0 {rest}"
    assert seen["loaded_while_denied"] == seen["after_lifting"] == f"{rest} {rest}"
    assert seen["loaded_after_lifting"] == f"{large} {rest}"
    assert int(seen["denied"].split()[1]) == views["small"].functions[0].size


def test_a_dead_domains_id_is_reused_and_grants_nothing_old(seen):
    assert seen["reused"] == f"{seen['first_id']} 0 {seen['pages_when_new']}"


def test_slab_pages_that_return_to_the_page_allocator_are_counted(seen):
    assert int(seen["reassigned"]) > 0


def test_dead_domains_caches_are_reaped(seen):
    left_by_twenty, of_a_live_domain = map(int, seen["clones_left"].split())
    assert left_by_twenty < of_a_live_domain / 2


def test_no_domain_can_be_made_without_the_boot_option(built_kernel, tmp_path):
    script = "mkdir a; try enable put a/perspective.enable 1"
    assert observe(built_kernel, [], script, {}, tmp_path) == {"enable": "Operation not supported"}
