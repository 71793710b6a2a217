"""Padding and link order, on the kernel built here."""

from itertools import pairwise

import pytest

import isvgen

pytestmark = pytest.mark.guest


def test_padding_joins_neighbours_and_trusts_no_byte_of_another_function(kernel_image):
    members = isvgen.full_view(kernel_image).functions[1000:1200]
    view = isvgen.Isv.of(kernel_image, "test", "all but one", members[:100] + members[101:])
    padded = isvgen.with_padding(view, kernel_image).functions
    assert sum(a.offset + a.size == b.offset for a, b in pairwise(padded)) > 190
    assert padded[99].offset + padded[99].size <= members[100].offset


def test_a_function_that_is_not_hot_has_its_coarse_bits_to_itself(kernel_image):
    names = ["path_mount", "_raw_spin_unlock", "__put_user_4", "syscall_exit_to_user_mode"]
    for name in names:
        view = isvgen.with_padding(isvgen.named_view(kernel_image, [name]), kernel_image)
        [member] = (member for member in view.functions if member.name == name)
        assert member.offset % 128 == member.size % 128 == 0, name


def test_hot_functions_are_grouped_by_the_views_that_trust_them(kernel_image):
    names = ["vfs_read", "vfs_write", "tcp_sendmsg", "do_sys_poll"]
    address = {name: kernel_image.symbol(name) for name in names}
    views = [isvgen.named_view(kernel_image, ["vfs_write", "do_sys_poll"])]
    profile = dict.fromkeys(address.values(), 1000) | {address["tcp_sendmsg"]: 1}
    order = isvgen.link_order(kernel_image, views, [profile], least_share=0.01)
    assert order == ["vfs_write", "do_sys_poll", "vfs_read"]
