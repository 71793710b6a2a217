"""A scheme whose kernel is made from a profile of itself."""

import csv
import shutil
from uuid import uuid4

import pytest

import isvgen
from perspective_sim.build import kernel
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.guest import rootfs
from perspective_sim.kernels import kernel_of
from perspective_sim.paths import LINUX_PATCHES
from perspective_sim.views import profiling

pytestmark = pytest.mark.guest

SCHEME = """\
extends = "unsafe"
kernel_profile = { workloads = ["lebench"], program = "generate" }
"""
OF_AN_IMAGE = """\
extends = "unsafe"
kernel_profile.program = "keep"
[[kernel_profile.images]]
path = "root"
command = ["/bin/busybox", "dd", "if=/dev/zero", "of=/dev/null", "count=77"]
"""
# It adds one function, which it names only if the profile has LEBench's getpid in it.
PROGRAM = r"""#!/bin/sh -e
echo run >>runs.txt
test -f "$2"
mkdir -p "$3/mm/perspective"
name=$(awk -F, '$2 ~ /sys_getpid$/ && $3 > 0 { print "profile_saw_getpid"; exit }' "$1")
{ cat LAYOUT; echo "void $name(void); void $name(void) {}"; } >"$3/mm/perspective/layout.c"
"""


def test_an_image_is_profiled_with_the_targets_of_its_calls(tmp_path):
    (tmp_path / "root/bin").mkdir(parents=True)
    shutil.copy(rootfs.busybox().root / "bin/busybox", tmp_path / "root/bin")
    (tmp_path / "keep").write_text('#!/bin/sh -e\ncp "$(dirname "$1")/calls.csv" "$3"\n')
    (tmp_path / "keep").chmod(0o755)
    (tmp_path / "mine.toml").write_text(OF_AN_IMAGE)
    scheme = load_scheme(str(tmp_path / "mine.toml"))
    step, first = scheme.kernel_profile, kernel.build(kernel.USUAL.with_fragments("images"))
    workloads = profiling.workloads_of(step)
    out = profiling.generated_sources(first, scheme.kernel_options, workloads, step)
    [reader] = isvgen.KernelImage(first.vmlinux).functions_named("read_zero")
    rows = csv.DictReader((out / "calls.csv").read_text().splitlines())
    # Only a pointer leads there.
    assert sum(int(row["count"]) for row in rows if int(row["target"], 16) == reader.address) == 77


def test_the_profile_reaches_the_build_and_each_step_is_cached(tmp_path):
    layout = LINUX_PATCHES / "src/mm/perspective/layout.c"
    # The cache outlives this test, so the program is a new one each time.
    (tmp_path / "generate").write_text(PROGRAM.replace("LAYOUT", f'"{layout}"') + f"# {uuid4()}\n")
    (tmp_path / "generate").chmod(0o755)
    (tmp_path / "mine.toml").write_text(SCHEME)
    scheme = load_scheme(str(tmp_path / "mine.toml"))
    built = kernel_of(scheme)
    assert isvgen.KernelImage(built.vmlinux).functions_named("profile_saw_getpid")
    assert kernel_of(scheme) == built
    assert (tmp_path / "runs.txt").read_text() == "run\n"
