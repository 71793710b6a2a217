"""What two containers own, checked against the tags that they plant."""

from collections import defaultdict

import pytest

from guest_memory import ABI, PAGE
from snapshot import BOTH, PAGE_KINDS, SLAB_KINDS, Snapshot

pytestmark = pytest.mark.guest

VMALLOC, VMEMMAP, IMAGE, PERCPU, ENTRY_AREA = range(1, 6)


@pytest.fixture(scope="module")
def snapshot(built_kernel, kernel_image, tmp_path_factory):
    return lambda *arguments: Snapshot(
        built_kernel, kernel_image, tmp_path_factory.mktemp("guest"), *arguments
    )


# Compaction moves pages only upwards, and the allocator may begin at the top of the memory.
TAKE_ROOM = "dd if=/dev/zero of=ballast bs=1M count=32 status=none"
COMPACT = """
rm ballast
echo 1 >/proc/sys/vm/compact_memory
sed -n 's/^pgmigrate_success/@perspective migrated/p' /proc/vmstat
"""


@pytest.fixture(
    scope="module", params=[(), (COMPACT, TAKE_ROOM)], ids=["as allocated", "after compaction"]
)
def on(snapshot, request):
    taken = snapshot(["perspective=on"], *request.param)
    if request.param:
        assert int(taken.console.reports("migrated")[0][0]) > 100
    return taken


def test_control_without_perspective_containers_share_slabs_and_see_freed_data(snapshot):
    off = snapshot(["perspective=off"])
    assert any(off.memory.slab_cache(frame) for frame in off.shared_frames())
    assert off.tagged[1, "freed"] & off.tagged[2, "pipe"]


def test_containers_share_no_page(on):
    assert on.view_id(1) != on.view_id(2)
    assert not on.dsv(1) & on.dsv(2)
    assert not on.dsv(1, VMALLOC) & on.dsv(2, VMALLOC)


def test_no_page_of_a_view_has_the_other_containers_data(on):
    assert not on.dsv(1) & on.frames_with_tags_of(2)
    assert not on.dsv(2) & on.frames_with_tags_of(1)


def test_containers_share_no_slab_page(on):
    assert not [frame for frame in on.shared_frames() if on.memory.slab_cache(frame)]


@pytest.mark.parametrize("container", BOTH)
def test_each_kind_of_object_is_on_slab_pages_that_its_container_owns(on, container):
    owned = on.dsv(container)
    for kind in SLAB_KINDS:
        slabs = {frame for frame in on.tagged[container, kind] if on.memory.slab_cache(frame)}
        assert slabs, kind
        assert slabs <= owned, kind


@pytest.mark.parametrize("container", BOTH)
def test_each_kind_of_page_is_in_its_containers_view(on, container):
    owned = on.dsv(container)
    for kind in PAGE_KINDS:
        assert len(on.tagged[container, kind] & owned) >= (2000 if kind == "anonymous" else 21), (
            kind
        )


@pytest.mark.parametrize("container", BOTH)
def test_the_dsvmt_matches_the_page_allocators_owners(on, container):
    recorded = {f for f, owner in on.memory.owners().items() if owner == on.view_id(container)}
    assert on.dsv(container) == recorded
    assert not any(on.memory.starts_free_block(frame) for frame in recorded)


def test_freed_pages_are_in_no_view(on):
    # A page that goes back to its last owner is not zeroed, so a new slab may still have the tag.
    freed = {frame for frame in on.tagged[2, "freed"] if not on.memory.slab_cache(frame)}
    assert len(freed) > 500
    assert not on.tagged[2, "freed"] & on.dsv(1)
    # The page that they were copied from is still in use, and so is a stack.
    assert len(freed & on.dsv(2)) <= 2


def test_the_dsvmt_matches_the_slab_allocators_owners(on):
    owners = on.memory.owners()
    owners_by_cache = defaultdict(set)
    for frame in range(len(on.memory.ram) // PAGE - 64):
        in_payload = 256 << 20 <= frame * PAGE < 384 << 20
        if not in_payload and (cache := on.memory.slab_cache(frame)):
            owners_by_cache[cache].add(owners.get(frame))
    assert all(len(found) == 1 for found in owners_by_cache.values())
    for container in BOTH:
        assert sum(found == {on.view_id(container)} for found in owners_by_cache.values()) > 20


@pytest.mark.parametrize("container", BOTH)
def test_vmalloc_addresses_follow_their_frames(on, container):
    base, owned = on.registers[container][f"window{VMALLOC}"], on.dsv(container)
    mapped = on.memory.mappings(base).items()
    aliases = {(address - base) // PAGE for address, frame in mapped if frame in owned}
    assert len(aliases) >= 21 * 4  # its threads' stacks
    assert on.dsv(container, VMALLOC) == aliases


def test_of_unknown_memory_only_read_only_data_is_in_a_view(on, kernel_image):
    def granted(symbol):
        return (kernel_image.symbol(symbol) - on.registers[1][f"window{IMAGE}"]) // PAGE in pages

    pages = on.dsv(1, IMAGE)
    assert granted("sys_call_table")
    assert granted("shmem_file_operations")
    assert not any(map(granted, ("init_task", "kmalloc_caches", "jiffies", "_stext")))
    assert not any(on.dsv(1, window) for window in (VMEMMAP, PERCPU, ENTRY_AREA))


def test_the_isv_pages_hold_the_loaded_view_and_share_the_zero_page(on, kernel_image):
    registers = on.registers[2]
    size = registers["text_size"] // 8
    start = registers["isv_base"] + on.view_id(2) * size
    expected = sum(((1 << member.size) - 1) << member.offset for member in on.trusted)
    assert int.from_bytes(on.memory.read(start, size), "little") == expected
    zero_page = on.memory.physical(kernel_image.symbol("empty_zero_page"))
    assert on.memory.physical(start + size - PAGE) == zero_page


def test_unknown_memory_can_be_made_public_and_owned_memory_stays_private(snapshot, kernel_image):
    public = snapshot(["perspective=on", "perspective_unknown=public"])
    for window in (VMEMMAP, IMAGE, PERCPU, ENTRY_AREA):
        assert set(public.memory.root(public.registers[1]["view"], window)) == {ABI["DSVMT_ALL"]}
    assert public.memory.physical(kernel_image.symbol("init_task")) // PAGE in public.dsv(1)
    for kind in ("anonymous", "accounted"):
        assert not public.dsv(1) & public.tagged[2, kind]
