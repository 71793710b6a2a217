# SPDX-License-Identifier: BSD-3-Clause
"""Builds Perspective's own parts into the cache: ./perspective tool scons [TARGET...]

hw-test      the tests of hw/, with sanitizers
model-test   the tests of qemu-ext/, with sanitizers
plugin       the QEMU plugin
kernel       Linux with linux-patches/
image        the guest's initramfs, and a container image for each workload
"""

import os
import shlex

from perspective_sim.build import kernel, plugin
from perspective_sim.build.store import digest
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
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


def in_cache(*patterns):
    found = (path for pattern in patterns for path in ROOT.glob(pattern))
    return sorted(str(out / path.relative_to(ROOT)) for path in found)


hw = env.Object(in_cache("hw/**/*.cc"))
gtest = ["gtest_main", "gtest"]
hw_test = env.Program(
    str(out / "hw-test"), [hw, in_cache("tests/hw/*.cc")], LIBS=["rapidcheck", *gtest]
)


def model_test():
    """The model without what faces QEMU and the host."""
    needs = plugin.dependencies()
    parts = ("wrong_path", "core", "memory", "decode")
    sources = in_cache(*(f"qemu-ext/{part}/*.cc" for part in parts), "tests/qemu_ext/*.cc")
    model = env.Clone()
    model.Append(CXXFLAGS=needs.compile_flags, _LIBFLAGS=" " + shlex.join(needs.link_flags))
    return model.Program(str(out / "model-test"), [hw, sources], LIBS=gtest)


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


product("hw-test", hw_test, lambda: [out / "hw-test"])
if "model-test" in COMMAND_LINE_TARGETS or not COMMAND_LINE_TARGETS:  # it fetches Zydis
    product("model-test", model_test(), lambda: [out / "model-test"])
product("plugin", [], lambda: [plugin.build()])
product("kernel", [], lambda: [kernel.build().folder])
product("image", [], images)
