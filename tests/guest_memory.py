"""A guest's RAM after it has stopped, read as the hardware would read it."""

import mmap
import re
import struct

from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.paths import HW

ABI = {
    name: int(value, 0)
    for name, value in re.findall(
        r"#define PERSPECTIVE_(\w+)\s+(0x[0-9a-f]+|\d+)(?:ULL)?\b", (HW / "abi.h").read_text()
    )
}
PAGE = 4096
IMAGE_BASE = 0xFFFFFFFF80000000
VMEMMAP = 0xFFFFEA0000000000
FRAME_BITS = 0x000FFFFFFFFFF000
PRESENT, LARGE = 1, 1 << 7
# struct page: flags, the head or a slab's cache, a slab's cache up to 6.1, type, references
STRUCT_PAGE = struct.Struct("<QQ8xQ16xIi8x")
PG_SLAB, PAGE_TYPE_MASK, BUDDY = 1 << 9, 0xF0000080, 0xF0000000
# In 6.12 the type is a number in the top byte, and slabs have one.
TYPE_SHIFT, BUDDY_TYPE, SLAB_TYPE = 24, 0xF0, 0xF5


class GuestMemory:
    def __init__(self, path, kernel_image):
        with path.open("rb") as file:
            self.ram = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.kernel = kernel_image
        self.numbers_types = kernel_image.version >= (6, 12)
        self.top_table = kernel_image.symbol("init_top_pgt") - IMAGE_BASE

    def table(self, address):
        return struct.unpack_from("<512Q", self.ram, address)

    def physical(self, virtual):
        entry = self.top_table
        for shift in (39, 30, 21, 12):
            slot = (entry & FRAME_BITS) + 8 * (virtual >> shift & 511)
            (entry,) = struct.unpack_from("<Q", self.ram, slot)
            assert entry & PRESENT, f"{virtual:#x} is not mapped"
            if shift == 12 or entry & LARGE:
                return (entry & FRAME_BITS) >> shift << shift | virtual & ((1 << shift) - 1)
        raise AssertionError

    def read(self, virtual, size):
        data = b""
        while len(data) < size:
            start = self.physical(virtual + len(data))
            data += self.ram[start : start + min(size - len(data), PAGE - start % PAGE)]
        return data

    def mappings(self, base):
        """Frame by address, for the small pages in the 512 GB from `base`."""

        def walk(entry, start, shift):
            for index, below in enumerate(self.table(entry & FRAME_BITS)):
                if below & PRESENT and shift == 12:
                    yield start + index * PAGE, (below & FRAME_BITS) // PAGE
                elif below & PRESENT and not below & LARGE:
                    yield from walk(below, start + (index << shift), shift - 9)

        return dict(walk(self.table(self.top_table)[base >> 39 & 511], base, 30))

    def owners(self):
        """The page allocator's record: view id by frame, for the frames that have one."""
        (address,) = struct.unpack("<Q", self.read(self.kernel.symbol("perspective_owners"), 8))
        (frames,) = struct.unpack("<Q", self.read(self.kernel.symbol("max_pfn"), 8))
        ids = struct.unpack(f"<{frames}H", self.read(address, 2 * frames))
        return {frame: owner for frame, owner in enumerate(ids) if owner}

    def _page(self, frame):
        return STRUCT_PAGE.unpack(self.read(VMEMMAP + 64 * frame, 64))

    def slab_cache(self, frame):
        """The address of the frame's kmem_cache, or None if it is no slab."""
        flags, head, cache, kind, _ = self._page(frame)
        if head & 1:
            return self.slab_cache((head - 1 - VMEMMAP) // 64)
        if self.numbers_types:
            return head if kind >> TYPE_SHIFT == SLAB_TYPE else None
        return cache if flags & PG_SLAB else None

    def starts_free_block(self, frame):
        kind = self._page(frame)[3]
        if self.numbers_types:
            return kind >> TYPE_SHIFT == BUDDY_TYPE
        return kind & PAGE_TYPE_MASK == BUDDY

    def root(self, view_register, window):
        return self.table((view_register >> 12 << 12) + window * PAGE)

    def dsv(self, view_register, window):
        """The numbers, within the window, of the pages that the DSVMT's leaves grant."""

        def children(table):
            for index, entry in enumerate(table):
                assert not entry & ABI["DSVMT_ALL"]
                if entry & ABI["DSVMT_NEXT"]:
                    yield index, entry & ABI["DSVMT_ADDR_MASK"]

        pages = set()
        for gigabyte, middle in children(self.root(view_register, window)):
            for index, leaf in children(self.table(middle)):
                bits = int.from_bytes(self.ram[leaf : leaf + 64], "little")
                first = (gigabyte * 512 + index) * 512
                pages |= {first + bit for bit in range(bits.bit_length()) if bits >> bit & 1}
        return pages


def run_and_keep_memory(guest, kernel_image, folder):
    """The console and the final memory of a run in QEMU."""
    ram = folder / "ram"
    console = vm.run_guest(guest, folder, Watch(300), vm.Pc(memory_mb=512), ram)
    memory = GuestMemory(ram, kernel_image)
    ram.unlink()
    return console, memory
