"""The guest skips ftrace's scan for weak functions at boot, and panics on any warning."""

import pytest

from guest_shell import observe

pytestmark = pytest.mark.guest

TRACING = "mount -t tracefs tracing /sys/kernel/tracing\ncd /sys/kernel/tracing\n"


def test_the_traceable_functions_can_be_listed(built_kernel, tmp_path):
    script = """
cat available_filter_functions >/job/functions
say listed "$(grep -cx do_sys_poll /job/functions)"
say weak "$(grep -c ^__ftrace_invalid_address /job/functions)"
"""
    seen = observe(built_kernel, [], TRACING + script, {}, tmp_path)
    assert seen["listed"] == "1"
    assert int(seen["weak"]) > 0


def test_one_function_can_be_traced_alone(built_kernel, tmp_path):
    script = """
put set_ftrace_filter ksys_write
put current_tracer function
put /dev/null text
say traced "$(grep -v '^#' trace | sed 's/.*: //; s/ .*//' | sort -u | xargs)"
"""
    assert observe(built_kernel, [], TRACING + script, {}, tmp_path) == {"traced": "ksys_write"}
