"""What differs in a vmlinux from one release of Linux to another."""

import subprocess

import pytest

from isvgen import IsvError, KernelImage
from isvgen.callgraph import CallGraph

# Only the second of two alternatives calls `chosen`, so a wrong size of record misses it.
SOURCE = r"""
.macro function name, body
    .type __pfx_\name, @function; __pfx_\name: .fill 16, 1, 0x90; .size __pfx_\name, 16
    .type \name, @function; \name: \body; .size \name, . - \name
.endm
.macro alternative replacement, size
    .long patched - .; .long \replacement - .; {feature}; .byte 5, \size
.endm
.text
_stext:
    function patched, ".nops 5; ret"
    function chosen, ret
_etext:
replacement: call chosen
.data
linux_banner: .ascii "Linux version {release} (a test)"; .zero 80
__alt_instructions:
    alternative replacement, 0
    alternative replacement, 5
__alt_instructions_end: __start___jump_table: __stop___jump_table:
"""


@pytest.fixture
def kernel_of(tmp_path):
    def link(release, feature):
        (tmp_path / "kernel.s").write_text(SOURCE.format(release=release, feature=feature))
        flags = ["-nostdlib", "-static", "-no-pie", "-Wl,--build-id,--entry=0"]
        subprocess.run(["gcc", *flags, "kernel.s", "-o", "vmlinux"], cwd=tmp_path, check=True)
        return KernelImage(tmp_path / "vmlinux")

    return link


@pytest.mark.parametrize(
    ("release", "feature"),
    [("5.10.3", ".word 1"), ("6.1.0-59-amd64", ".word 1"), ("6.12.1+deb13-amd64", ".long 1")],
)
def test_alternatives_are_read_in_the_layout_of_their_release(kernel_of, release, feature):
    kernel = kernel_of(release, feature)
    [patched] = kernel.functions_named("patched")
    assert CallGraph(kernel).callees(patched) == kernel.functions_named("chosen") != set()


def test_the_placeholder_for_a_direct_call_is_no_callee(kernel_of):
    kernel = kernel_of("6.12.1", ".word 1, 2")
    [patched] = kernel.functions_named("patched")
    assert CallGraph(kernel).callees(patched) == set()


def test_another_layout_than_its_releases_is_refused(kernel_of):
    with pytest.raises(IsvError, match=r"not known for Linux 5\.14\.0"):
        CallGraph(kernel_of("5.14.0", ".long 1"))


def test_the_padding_ahead_of_a_function_is_no_function(kernel_of):
    kernel = kernel_of("6.12.1", ".long 1")
    assert kernel.has_symbol("__pfx_chosen")
    assert [function.name for function in kernel.functions] == ["patched", "chosen"]
