# SPDX-License-Identifier: BSD-3-Clause
"""Builds Perspective's own parts into the cache: ./perspective tool scons [TARGET...]

hw-test   the hardware model and its test program, with sanitizers
kernel    Linux with linux-patches/
image     the guest's initramfs, and a container image for each workload
"""

import os

from perspective_sim.build import image, kernel
from perspective_sim.build.store import digest
from perspective_sim.config.workload import load_workload
from perspective_sim.paths import ROOT, WORKLOADS, cache_dir

Help(__doc__)
out = cache_dir() / "scons" / digest([str(ROOT)])[:20]
out.mkdir(parents=True, exist_ok=True)
SConsignFile(str(out / "signatures"))
CacheDir(str(cache_dir() / "scons/objects"))
VariantDir(str(out), ".", duplicate=False)
SetOption("num_jobs", len(os.sched_getaffinity(0)))

sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
env = Environment(
    ENV={"PATH": os.environ["PATH"]},
    CPPPATH=["#"],
    CXXFLAGS=["-std=c++17", "-Wall", "-Wextra", "-Werror", *sanitizers],
    LINKFLAGS=["-pthread", *sanitizers],
)
sources = [*ROOT.glob("hw/**/*.cc"), *ROOT.glob("tests/hw/*.cc")]
program = env.Program(
    str(out / "hw-test"),
    sorted(str(out / source.relative_to(ROOT)) for source in sources),
    LIBS=["rapidcheck", "gtest_main", "gtest"],
)


def product(name, sources, paths):
    """A target that prints where its outputs are, once `paths` has brought them up to date."""

    def report(target, source, env):
        for path in paths():
            print(f"{name}: {path}")

    AlwaysBuild(Alias(name, sources, Action(report, cmdstr=None)))
    Default(name)


def images():
    workloads = sorted(WORKLOADS.glob("*/workload.toml"))
    return [image.initramfs(), *(image.root_archive(load_workload(str(w))) for w in workloads)]


product("hw-test", program, lambda: [program[0].abspath])
product("kernel", [], lambda: [kernel.build().folder])
product("image", [], images)
