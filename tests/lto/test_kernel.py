"""What views need of the kernel that clang and lld make."""

import pytest

import isvgen
from isvgen.source_lines import frames_at
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.kernels import kernel_of

pytestmark = [pytest.mark.guest, pytest.mark.slow]


@pytest.fixture(scope="module")
def code():
    return isvgen.KernelImage(kernel_of(load_scheme("lto")).vmlinux)


def test_a_view_takes_in_the_padding_after_a_function(code):
    view = isvgen.with_padding(isvgen.named_view(code, ["__x64_sys_reboot"]), code)
    assert [member.size % 128 for member in view.functions] == [0]


def test_its_code_has_source_lines_and_inline_frames(code):
    [function] = code.functions_named("sock_poll")
    stacks = frames_at(code, range(function.address, function.address + function.size)).values()
    assert {stack[-1].file for stack in stacks} == {"net/socket.c"}
    assert any(len(stack) > 1 for stack in stacks)
