"""Two containers plant tags in kernel memory, and the guest's RAM is then searched for them.

Where a tag lies does not depend on Perspective's own records, so it checks them from outside.
"""

import re
from collections import defaultdict
from pathlib import Path

import isvgen
from guest_memory import ABI, PAGE, run_and_keep_memory
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest

PAGE_KINDS = ["anonymous", "page cache", "pipe", "stack"]
SLAB_KINDS = ["accounted", "unaccounted", "socket", "epoll", "bulk"]
KINDS = [*PAGE_KINDS, *SLAB_KINDS, "freed"]
TAG = re.compile(rb"([\x10-\x19\x20-\x29])\xc5\x6b\x00\x00")
DIRECT = 0
BOTH = (1, 2)

SCRIPT = """
{beforehand}
for n in 1 2; do
    taskset -c 0 container {views} c$n root.tar canary $n >log$n &
    until grep -qs planted log$n; do usleep 20000; done
    [ -z "{views}" ] || sed "s/^/@perspective c$n /" /sys/fs/cgroup/c$n/perspective.registers
done
{afterwards}
"""


class Snapshot:
    def __init__(self, built, kernel_image, folder, options, afterwards="", beforehand=""):
        self.trusted = isvgen.full_view(kernel_image).functions[100:3000:7]
        isv = isvgen.Isv.of(kernel_image, "test", "every seventh function", self.trusted)
        views = "--domain --isv view" if "perspective=on" in options else ""
        canary = load_workload(str(Path(__file__).parent / "kernel/canary"))
        files = {"root.tar": image.root_archive(canary).read_bytes(), "view": isvgen.pack(isv)}
        guest = script_guest(
            built,
            options,
            SCRIPT.format(views=views, afterwards=afterwards, beforehand=beforehand),
            files,
        )
        self.console, self.memory = run_and_keep_memory(guest, kernel_image, folder)

        self.registers = {
            n: {name: int(value, 0) for name, value in self.console.reports(f"c{n}")} for n in BOTH
        }
        self.tagged = defaultdict(set)
        for found in TAG.finditer(self.memory.ram):
            container, kind = divmod(found[1][0], 16)
            self.tagged[container, KINDS[kind]].add(found.start() // PAGE)

    def frames_with_tags_of(self, container):
        return set().union(*(self.tagged[container, kind] for kind in KINDS))

    def shared_frames(self):
        return self.frames_with_tags_of(1) & self.frames_with_tags_of(2)

    def dsv(self, container, window=DIRECT):
        return self.memory.dsv(self.registers[container]["view"], window)

    def view_id(self, container):
        return self.registers[container]["view"] % (1 << ABI["VIEW_ID_BITS"])
