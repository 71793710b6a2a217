"""The plugin that passes are added to, with a pass of a user's own."""

import subprocess

import pytest

from perspective_sim.build import llvm
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import BuildError, InputError
from perspective_sim.kernels import require_buildable
from perspective_sim.paths import ROOT

OWN = [ROOT / "tests/lto/own-pass"]
MODULE = """
target triple = "x86_64-unknown-linux-gnu"
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
@lto_passes = global [100 x i8] zeroinitializer
define void @work() {
  ret void
}
"""


def test_passes_run_in_order_with_their_options_and_report_to_the_kernel():
    code = llvm.run_passes(MODULE, ["rename<suffix=_a>", "rename<suffix=_b;prefix=c_>"], OWN)
    assert "@c_work_a_b()" in code
    assert "rename: ran as rename<suffix=_a>\\0Arename: ran as rename<suffix=_b;" in code


@pytest.mark.parametrize(
    ("invocation", "complaint"),
    [
        ("rename", "the option suffix is needed"),
        ("rename<suffix=a;sufix=b>", "there is no option sufix"),
        ("rename<suffix>", "the option suffix has no value"),
        ("rename<suffix=a;suffix=b>", "the option suffix is given twice"),
        (f"rename<suffix={'a' * 100}>", "more than 100 bytes"),
        ("renam", "renam"),
    ],
)
def test_a_mistake_in_a_pass_is_named(invocation, complaint):
    with pytest.raises(BuildError, match=f"(?s)status 1:.*{complaint}"):
        llvm.run_passes(MODULE, [invocation], OWN)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('extends = "unsafe"\nkernel_passes = ["pibe"]', "passes need the compiler"),
        ('extends = "lto"\nkernel_plugin = ["."]', "it has no \\*.cc"),
        ('extends = "lto"\nkernel_passes = ["a<b=$(c)>"]', "kernel_passes"),
        ('extends = "lto"\nkernel_profile.program = "."', "give workloads or images"),
    ],
)
def test_a_scheme_that_cannot_be_built_is_refused_at_once(tmp_path, text, complaint):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        require_buildable(load_scheme(str(tmp_path / "mine.toml")))


def test_clang_assembles_with_no_llvm_of_the_hosts(tmp_path):
    clang, source = llvm.program("clang"), tmp_path / "a.S"
    source.write_text("#include <stdbool.h>\nmov $true, %eax\n")
    command = [clang, "-v", "-c", source, "-o", tmp_path / "a.o"]
    steps = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert f'"{clang}" -cc1as' in steps
    assert b"\xb8\x01\0\0\0" in (tmp_path / "a.o").read_bytes()
