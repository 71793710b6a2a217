"""Whole kernels with ghost memory. All have the leak test's gadgets, so each is linked once."""

from pathlib import Path

import pytest

from guest_shell import observe
from isvgen import KernelImage
from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.kernels import kernel_of
from perspective_sim.studies.escapes.listing import CHECKING_METHODS, escapes_of
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = [pytest.mark.guest, pytest.mark.slow]

SCRIPT = """
cd /job
tar -xf root.tar bin/ghost-user
bin/ghost-user
say complaints "$(dmesg | grep -c 'BUG\\|WARNING')"
"""
PROTECTED = {
    "thread": "ok",
    "child": "SEGV",
    "write": "EFAULT",
    "process_vm_readv": "EFAULT",
    "proc-mem": "EIO",
    "frames-in-use": "none",
    "exit": "ok",
    "frames-freed": "none",
    "unmapped": "SEGV",
    "limit": "ok",
    "address-reused": "ok",
    "too-large": "ERANGE",
    "not-ghost": "ERANGE",
    "complaints": "0",
}
UNPROTECTED = dict.fromkeys(["thread", "child", "write", "process_vm_readv", "proc-mem"], "ok")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lto", UNPROTECTED | {"frames-in-use": "all", "complaints": "0"}),
        ("control-ghost-alias", PROTECTED | {"frames-in-use": "all"}),
        *((f"ghost-{method}", PROTECTED) for method in (*CHECKING_METHODS, "spaces")),
    ],
)
def test_only_its_own_threads_reach_an_applications_ghost_memory(tmp_path, name, expected):
    scheme, user = load_scheme(name), load_workload(str(Path(__file__).with_name("ghost-user")))
    files = {"root.tar": image.root_archive(user).read_bytes()}
    assert (
        observe(kernel_of(scheme, "test"), scheme.kernel_options, SCRIPT, files, tmp_path)
        == expected
    )


@pytest.mark.parametrize("method", CHECKING_METHODS)
def test_the_listing_has_the_gadgets_in_assembly_and_none_of_those_in_c(method):
    built = kernel_of(load_scheme(f"ghost-{method}"), "test")
    kinds = {each.function: each.kind for each in escapes_of(KernelImage(built.vmlinux))}
    assert kinds["gadget_bounds"] == kinds["copy_page_regs"] == "assembly"
    assert not kinds.keys() & {"gadget_promoted", "memcmp", "mp_save_irq"}


def test_each_method_stops_what_it_promises_and_the_controls_leak(tmp_path):
    expected = {
        "unsafe": [True, True, True],
        "lto": [True, True, True],
        "ghost-mask": [False, False, True],
        "ghost-bounds": [True, False, True],
        "ghost-lfence": [False, False, True],
        "ghost-empx": [False, False, True],
        "ghost-spaces": [False, False, False],
        "control-ghost-alias": [False, True, True],
    }
    cases = ["ghost-read", "ghost-alias", "ghost-assembly"]
    chosen = ["--scheme", ",".join(expected), "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {n: [column.cells[c].leaks for c in cases] for n, column in columns.items()} == expected
