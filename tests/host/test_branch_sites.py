"""Telling hardened branches from bare ones, in code that the assembler has made."""

import pytest

from perspective_sim.build import tools
from perspective_sim.studies.branches.sites import Text, sites_in

THUNKS_AT = 64
TRAP = "call 2f; 1: pause; lfence; jmp 1b; 2:"
FENCE = "notq (%rsp); notq (%rsp); lfence;"
RETPOLINE, RETURN_RETPOLINE = f"{TRAP} mov %r11, (%rsp);", f"{TRAP} lea 8(%rsp), %rsp;"


@pytest.mark.parametrize(
    ("code", "thunk", "expected"),
    [
        ("call *%r11; jmp *(%rax); ret", "", ["call none", "jump none", "return none"]),
        ("call 3f; 3: jmp 3b; iretq", "ret", []),
        ("lfence; call *%r11", "", ["call fence"]),
        ("pop %rsi; lfence; jmp *%rsi", "", ["return fence"]),
        ("pop %rbx; lfence; jmp *%rsi", "", ["jump fence"]),
        ("call thunk; jne thunk", f"{RETPOLINE} ret", ["call retpoline", "jump retpoline"]),
        ("cs call thunk", f"{RETPOLINE} {FENCE} ret", ["call fenced retpoline"]),
        ("call thunk", f"{RETPOLINE} jmp 3f; int3; 3: ret", ["call retpoline"]),
        ("call thunk", "lfence; jmp *%r11", ["call fence"]),
        ("call thunk", "jmp *%r11", ["call none"]),
        ("jmp thunk", f"{RETURN_RETPOLINE} ret", ["return retpoline"]),
        ("jmp thunk", f"{RETURN_RETPOLINE} {FENCE} ret", ["return fenced retpoline"]),
        ("jmp thunk", f"{FENCE} ret", ["return fence"]),
        ("jmp thunk", "ret", ["return none"]),
    ],
)
def test_a_site_is_judged_by_what_it_runs(tmp_path, code, thunk, expected):
    source = f"{code}\n.org {THUNKS_AT}, 0xcc\nthunk: {thunk}\n.org {2 * THUNKS_AT}, 0xcc\n"
    tools.run("as", "-o", "code.o", cwd=tmp_path, stdin=source)
    tools.run("objcopy", "-Obinary", "-j.text", "code.o", "code", cwd=tmp_path)
    text = Text(0, (tmp_path / "code").read_bytes(), range(THUNKS_AT, 2 * THUNKS_AT))
    assert [f"{site.kind} {site.hardening}" for site in sites_in(text, [])] == expected
