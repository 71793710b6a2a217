"""The assembler that turns gcc's branches to retpolines into JumpSwitches' sites."""

import re
import subprocess

import pytest

from perspective_sim.paths import LINUX_PATCHES

ASSEMBLER = LINUX_PATCHES / "jumpswitch/src/arch/x86/jumpswitch/assembler"
REGISTERS = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"]
REGISTERS += [f"r{number}" for number in range(8, 16)]
# What code.c and the breakpoint's handler take for granted: each instruction's offset, and the end.
CALL_SITE = [(0, "cmp"), (7, "jne"), (9, "call"), (14, "jmp"), (16, "call"), (21, "nop")]
JUMP_SITE = [(0, "cmp"), (7, "je"), (13, "jmp"), (18, "nop")]


def compiled(folder, name, source):
    """Its instructions as (offset, mnemonic, operands), and how many sites it lists."""
    (folder / name).write_text(source)
    flags = ["-O2", "-mindirect-branch=thunk-extern", "-mindirect-branch-register"]
    subprocess.run(["gcc", f"-B{ASSEMBLER}/", *flags, "-c", name, "-oa.o"], cwd=folder, check=True)
    dump = ["objdump", "-hd", "--no-show-raw-insn", folder / "a.o"]
    text = subprocess.run(dump, capture_output=True, text=True, check=True).stdout
    lines = re.findall(r"^ +(\w+):\t(\w+) *(.*)$", text, re.MULTILINE)
    table = re.search(r"\.jumpswitch_sites +(\w+)", text)
    return [(int(at, 16), *rest) for at, *rest in lines], int(table[1], 16) // 4 if table else 0


@pytest.mark.parametrize("register", REGISTERS)
@pytest.mark.parametrize(("branch", "layout"), [("call", CALL_SITE), ("jmp", JUMP_SITE)])
def test_a_site_has_one_layout_whatever_its_register(tmp_path, register, branch, layout):
    source = f"\t{branch}\t__x86_indirect_thunk_{register}\n\tnop\n"
    code, sites = compiled(tmp_path, "a.s", source)
    assert [(offset, mnemonic) for offset, mnemonic, _ in code] == layout
    assert code[0][2] == f"$0x7fffffff,%{register}"
    assert sites == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("p(); p();", 2),  # a call and a tail call
        ("goto *(void *)p; a: f(&&a); b: f(&&b);", 1),
        ("f(0);", 0),
        ('asm("call __x86_indirect_thunk_rax");', 0),
    ],
)
def test_only_the_compilers_own_indirect_branches_become_sites(tmp_path, body, expected):
    source = f"void f(void *); void g(void (*p)(void)) {{ {body} }}"
    assert compiled(tmp_path, "a.c", source)[1] == expected
