"""Pages that one domain allocates, and that then hold the data of another or serve everyone.

The second domain's tags are looked for in the guest's RAM, which checks the checker from outside.
"""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import isvgen
from fault_injection import inject
from guest_memory import PAGE, run_and_keep_memory
from guest_shell import PRELUDE
from perspective_sim.build import kernel
from perspective_sim.config.kernel import CONFIG_VARIABLE, LINUX_VARIABLE, KernelChoice
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest
from perspective_sim.studies.checker import findings, guests
from snapshot import BOTH, DIRECT, TAG

pytestmark = pytest.mark.guest

ORDINARY = ("check", "test")
WITH_POOLS = ("check", "test", "pools")
PAGES = 96  # that a task of neighbours.c tags
TAG_TAIL = re.compile(rb"\xc5\x6b\x00\x00")  # a plain string is far quicker to search for

DOMAINS = r"""
mount -t tmpfs files /mnt
tar -xf /job/root.tar -C /mnt bin/neighbours
put cgroup.subtree_control +memory
for domain in c1 c2; do
    mkdir $domain
    put $domain/perspective.enable 1
    sed "s/^/@perspective $domain /" $domain/perspective.registers
done
"""

# Read-ahead by position in the swap area, as on a disk that spins.
SWAP = r"""
mkdir /job/disk
mount -t ramfs disk /job/disk
dd if=/dev/zero of=/job/disk/swap bs=1M count=8 status=none
losetup /dev/loop0 /job/disk/swap
mkswap /dev/loop0 >/dev/null
swapon /dev/loop0
put /sys/kernel/mm/swap/vma_ra_enabled false
"""

HUGE_PAGES = "put /proc/sys/vm/nr_overcommit_hugepages 2\n"

READ_OWNERS = r"""
sh -c 'echo 0 >c1/cgroup.procs; sed "s/^/@perspective seen /" /proc/perspective_owners; true'
"""


def meet(case):
    return f"taskset -c 0 /mnt/bin/neighbours {case}\n"


@dataclass
class Outcome:
    found: dict  # the checker's first example of each finding
    seen: dict
    tagged: dict  # by domain: the frames with its tags
    granted: dict  # by domain: the frames of its DSV

    @property
    def exposed(self):
        return self.tagged[2] & self.granted[1] | self.tagged[1] & self.granted[2]


@functools.cache
def code_of(built):
    return isvgen.KernelImage(built.vmlinux)


@pytest.fixture
def run(tmp_path_factory):
    def in_guest(fragments, script, *faults):
        built = kernel.build(kernel.USUAL.under(KernelChoice.of()).with_fragments(*fragments))
        program = load_workload(str(Path(__file__).parent / "neighbours"))
        guest = script_guest(
            built,
            ["perspective=on"],
            PRELUDE + inject(*faults) + DOMAINS + script + guests.REPORT,
            {"root.tar": image.root_archive(program).read_bytes()},
        )
        folder = tmp_path_factory.mktemp("guest")
        console, memory = run_and_keep_memory(guest, code_of(built), folder)
        tagged = {domain: set() for domain in BOTH}
        for tail in TAG_TAIL.finditer(memory.ram):
            if tag := TAG.match(memory.ram, tail.start() - 1):
                tagged[tag[1][0] // 16].add(tag.start() // PAGE)
        views = {domain: int(dict(console.reports(f"c{domain}"))["view"], 0) for domain in BOTH}
        found = findings.kernel_findings(console)
        return Outcome(
            found={kind: finding.example for kind, finding in found.items() if finding.count},
            seen=dict(console.reports("seen")),
            tagged=tagged,
            granted={domain: memory.dsv(view, DIRECT) for domain, view in views.items()},
        )

    return in_guest


@pytest.mark.parametrize(
    ("fragments", "script", "fault", "expected"),
    [
        pytest.param(
            ORDINARY,
            meet("address-space"),
            "any-address-space",
            {"private-page-of-another"},
            id="address space",
        ),
        pytest.param(ORDINARY, meet("pipe"), "keep-pipe-pages", set(), id="pipe"),
        pytest.param(ORDINARY, meet("emptied-pipe"), "keep-pipe-pages", set(), id="emptied pipe"),
        pytest.param(ORDINARY, meet("log"), "unreadable-files", set(), id="write-only file"),
        pytest.param(
            WITH_POOLS,
            SWAP + meet("swap"),
            "owned-swap",
            {"private-page-of-another"},
            id="swap",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            WITH_POOLS,
            HUGE_PAGES + meet("huge-pages"),
            "owned-huge-pages",
            {"private-page-of-another", "pool-page-in-a-view"},
            id="huge pages",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_no_view_has_a_page_that_a_neighbour_stores_in(run, fragments, script, fault, expected):
    safe, control = run(fragments, script), run(fragments, script, fault)
    assert safe.tagged[2]
    assert (safe.exposed, safe.found) == (set(), {})
    assert control.exposed
    assert set(control.found) == expected


@pytest.mark.slow
def test_a_page_that_was_read_ahead_goes_to_the_domain_that_maps_it(run):
    counts = r"sed -n 's/^\(pswpin\|swap_ra_hit\) /@perspective seen &/p' /proc/vmstat" + "\n"
    outcome = run(WITH_POOLS, SWAP + meet("swap") + counts)
    assert int(outcome.seen["pswpin"]) >= 2 * PAGES
    assert int(outcome.seen["swap_ra_hit"]) > 0
    for domain in BOTH:
        assert len(outcome.tagged[domain] & outcome.granted[domain]) >= PAGES


@pytest.mark.slow
def test_a_large_folio_in_a_neighbours_address_space_is_in_no_view(run, monkeypatch):
    monkeypatch.setenv(LINUX_VARIABLE, "6.12")
    monkeypatch.setenv(CONFIG_VARIABLE, str(Path(__file__).with_name("everything.config")))
    size = "/sys/kernel/mm/transparent_hugepage/hugepages-64kB"
    script = f"put {size}/enabled always\n{meet('address-space')}"
    script += f'say folios "$(cat {size}/stats/nr_anon)"\n'
    safe, control = run(ORDINARY, script), run(ORDINARY, script, "any-address-space")
    assert int(safe.seen["folios"]) >= PAGES // 16
    assert (safe.exposed, safe.found) == (set(), {})
    assert len(control.exposed) >= PAGES
    assert set(control.found) == {"private-page-of-another"}


def test_no_view_has_a_table_of_the_kernels(run):
    assert run(ORDINARY, READ_OWNERS).found == {}
    control = run(ORDINARY, READ_OWNERS, "owned-tables")
    assert set(control.found) == {"kernel-table-in-a-view"}


@pytest.mark.slow
def test_no_view_has_a_page_of_a_drivers_pool(run):
    safe = run(WITH_POOLS, READ_OWNERS)
    assert (safe.seen["page-pool"], safe.seen["compressed-pool"]) == ("not-mine", "not-mine")
    assert safe.found == {}

    control = run(WITH_POOLS, READ_OWNERS, "owned-page-pool")
    assert control.seen["page-pool"] == "mine"
    assert "page_pool" in control.found["pool-page-in-a-view"]
    assert run(WITH_POOLS, READ_OWNERS, "owned-pools").seen["compressed-pool"] == "mine"
