"""A thousand containers come and go, and leave nothing behind."""

import pytest

import isvgen
from guest_shell import observe

pytestmark = pytest.mark.guest

# The warm-up fills what is kept by design: the tables of each view id, and the allocators' pools.
SCRIPT = r"""
mkdir /job/root /job/root/bin
cp /bin/guestctl /job/root/bin
tar -cf /job/root.tar -C /job/root bin
lives() {
    for _ in $(seq "$1"); do
        container --domain --isv /job/view c /job/root.tar guestctl 2>/dev/null || [ $? = 2 ]
        rmdir c
        usleep 100000
    done
}
settle() {
    for _ in 1 2 3; do
        sleep 11
        put /proc/sys/vm/drop_caches 3
        for cache in /sys/kernel/slab/*/shrink; do put "$cache" 1; done
    done
    put /proc/sys/vm/stat_refresh 1
    cached=$(awk '/count:/ { pages += $2 } END { print 4 * pages }' /proc/zoneinfo)
    say "$1_free_kb" $(($(awk '/MemFree/ { print $2 }' /proc/meminfo) + cached))
    say "$1_clones" "$(grep -c @ /proc/slabinfo)"
    mkdir "$1"
    put "$1/perspective.enable" 1
    say "$1_id" "$(field "$1" view_id)"
}
lives 30
settle before
rmdir before
lives 1000
settle after
for kept in $(seq 30); do
    mkdir "$kept"
    put "$kept/perspective.enable" 1
done
settle control
"""


@pytest.fixture(scope="module")
def seen(built_kernel, kernel_image, tmp_path_factory):
    files = {"view": isvgen.pack(isvgen.full_view(kernel_image))}
    folder = tmp_path_factory.mktemp("guest")
    words = observe(built_kernel, ["perspective=on"], SCRIPT, files, folder)
    return {name: int(value) for name, value in words.items()}


def test_no_view_id_is_lost(seen):
    assert (seen["before_id"], seen["after_id"], seen["control_id"]) == (1, 1, 32)


def test_less_than_a_kilobyte_a_life_is_missing(seen):
    assert seen["before_free_kb"] - seen["after_free_kb"] < 1000
    assert seen["after_clones"] < seen["before_clones"] + 20


def test_control_thirty_domains_that_stay_show_in_the_same_figures(seen):
    assert seen["after_free_kb"] - seen["control_free_kb"] > 1000
    assert seen["control_clones"] > seen["after_clones"] + 1000
