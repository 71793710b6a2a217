"""The `isv` commands on the kernel that Debian ships, and on an ftrace that it recorded."""

import base64
import gzip
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

import isvgen
from perspective_sim.build.kernel import Kernel, distribution
from perspective_sim.cli.main import main
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.job import script_guest

pytestmark = [pytest.mark.guest, pytest.mark.slow]

MODULES = ("overlay", "veth", "nf_conntrack")
# Our init, less the controller that this kernel lacks.
OPTIONS = (
    "acpi=off",
    "iomem=relaxed",
    'rdinit=/bin/sh -- -c "sed /+perspective/d /init >/plain; exec sh /plain"',
)
SCRIPT = r"""
for module in $(cat modules); do insmod "$module"; done
grep -i ' t .*\[' /proc/kallsyms | sed 's/^/@perspective symbol /'

mkdir lower upper work merged
echo text >lower/file
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
unshare -n sleep 100 &
ip link add near type veth
ip link set veth0 netns $!
ip address add 10.0.0.1/24 dev near
ip link set near up
nsenter -t $! -n sh -c 'ip address add 10.0.0.2/24 dev veth0; ip link set veth0 up'

cd /sys/kernel
mount -t tracefs none tracing
echo 0 >tracing/tracing_on
echo 8192 >tracing/buffer_size_kb
echo function >tracing/current_tracer
sh -ec 'echo $$ >tracing/set_ftrace_pid; echo 1 >tracing/tracing_on
    read -r line </job/merged/file; exec ping -c 1 10.0.0.2'
echo 0 >tracing/tracing_on
gzip -1 <tracing/trace | base64 | sed 's/^/@perspective trace /'
"""


@dataclass(frozen=True)
class Host:
    trace: Path
    symbols: dict[str, set[tuple[str, int]]]  # by module, with the addresses that they got


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("host"), distribution.image_package().root
    [vmlinuz], [top] = root.glob("boot/vmlinuz-*"), root.glob("lib/modules/*/kernel")
    (folder / "bzImage").symlink_to(vmlinuz)
    modules = [top / path for path in distribution.modules_for(MODULES)]
    files = {path.name: path.read_bytes() for path in modules}
    files["modules"] = " ".join(files).encode()
    guest = script_guest(Kernel(folder), OPTIONS, SCRIPT, files)
    console = vm.run_guest(guest, folder, Watch(900))
    packed = base64.b64decode("".join(line for [line] in console.reports("trace")))
    (folder / "trace").write_bytes(gzip.decompress(packed))
    symbols = defaultdict(set)
    for address, _, name, module in console.reports("symbol"):
        symbols[module.strip("[]")].add((name, int(address, 16)))
    return Host(folder / "trace", symbols)


@pytest.fixture
def isv(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(words):
        assert main(["isv", *words.split(), "--json", "--vmlinux", "debian"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_modules_are_laid_out_as_that_kernel_lays_them_out(host):
    image = isvgen.KernelImage(distribution.debug_vmlinux(), None)
    for name in MODULES:
        ours = {(f.name, image.place_of(f)[1]) for f in image.modules[name].functions}
        base = min(address for _, address in host.symbols[name])
        assert len(ours) > 40
        assert ours <= {(symbol, address - base) for symbol, address in host.symbols[name]}


def test_its_trace_is_imported_shown_and_pruned(host, isv):
    assert re.search(r": veth_xmit <-", host.trace.read_text())
    made = isv(f"import {host.trace} -o traced")
    assert made["kernel_modules_used"] == ["overlay", "veth"]
    assert made["not_in_this_kernel"] == []
    assert made["functions_left_out_pct"] > 95
    assert isv("show traced")["subsystems"]["[veth]"]["in_view"] > 0

    # The first is only ever inlined.
    Path("gadgets").write_text("veth_forward_skb\novl_read_iter [overlay]\nbtrfs_ioctl\n")
    pruned = isv("prune traced --gadgets gadgets -o pruned")
    assert {"veth_xmit [veth]", "ovl_read_iter [overlay]"} <= set(pruned["removed"])
    assert pruned["matched_nothing"] == []


def test_a_static_view_has_a_module_only_if_the_container_goes_through_it(isv):
    Path("log").write_text('read(0, "", 1) = 0\n')
    assert isv("static --strace log -o plain")["kernel_modules_used"] == []
    assert "overlay" in isv("static --strace log --through overlay -o view")["kernel_modules_used"]
    assert "ovl_read_iter [overlay]" in isv("show view --functions")
