"""The pass `ghost` on small modules, whose code then runs on this computer."""

import re
import signal
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from iced_x86 import Decoder

from perspective_sim.build import llvm, tools
from perspective_sim.cli.main import main
from perspective_sim.errors import BuildError
from perspective_sim.paths import LINUX_PATCHES
from perspective_sim.studies.escapes.listing import CHECKING_METHODS
from perspective_sim.studies.escapes.tracking import Rules, escapes_in

SLOT = range(0xFFFF800000000000, 0xFFFF808000000000)
GHOST = SLOT.start + (1 << 30)
ALLOWED = [0, 0x7FFFFFFFFFFF, SLOT.stop, 0xFFFF888000001234, 0xFFFFFFFF81000000]
KERNEL = f"""
target triple = "x86_64-unknown-linux-gnu"
@ghost_bound = dso_local constant i64 {SLOT.stop - (1 << 64)}
@ghost_method = dso_local global [16 x i8] zeroinitializer
"""

# `reach` gives the address that an access would have. `copy` prints what memcpy would get.
PROBES = """
declare ptr @__memcpy(ptr, ptr, i64)
define i64 @reach(ptr %p) {
  %at = call i64 asm "leaq $1, $0", "=r,*m"(ptr elementtype(i8) %p)
  ret i64 %at
}
define void @copy(ptr %to, ptr %from, i64 %bytes) {
  call ptr @__memcpy(ptr %to, ptr %from, i64 %bytes)
  ret void
}
"""
HARNESS = r"""
#include <stdio.h>
#include <stdlib.h>
typedef unsigned long word;
word reach(word);
void copy(word, word, word);
void __memcpy(word to, word from, word bytes) { printf("%lu %lu", from, from + bytes); }
int main(int argc, char **argv) {
    if (argc == 2) printf("%lu", reach(strtoul(argv[1], 0, 0)));
    else copy(4096, strtoul(argv[1], 0, 0), strtoul(argv[2], 0, 0));
}
"""

EVERY_KIND = """
@table = dso_local global [64 x i64] zeroinitializer
define i64 @accesses(ptr %p, ptr %q, i64 %i, i1 %which) {
  %loaded = load i64, ptr %p
  %element = getelementptr i64, ptr @table, i64 %i
  %indexed = load i64, ptr %element
  %local = alloca [8 x i64]
  %slot = getelementptr i64, ptr %local, i64 %i
  store volatile i64 %loaded, ptr %slot
  %old = atomicrmw add ptr %q, i64 %indexed seq_cst
  cmpxchg ptr %p, i64 0, i64 1 seq_cst seq_cst
  call void asm sideeffect "lock incl $0", "=*m,*m"(ptr elementtype(i32) %q,
                                                 ptr elementtype(i32) %q)
  br i1 %which, label %copying, label %done
copying:
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 24, i1 false)
  %order = call i32 @memcmp(ptr %slot, ptr %element, i64 8)
  store volatile i32 %order, ptr @table
  br label %done
done:
  ret i64 %old
}
declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
"""


def protected(ir, method):
    return llvm.run_passes(
        KERNEL + ir, [f"ghost<method={method}>"], [LINUX_PATCHES / "ghost/passes"]
    )


def assembly_of(ir):
    return tools.run(llvm.program("llc"), "-O2", "-mattr=-sse", "-no-integrated-as", stdin=ir)


def linked(folder, assembly, *others):
    (folder / "code.s").write_text(assembly)
    tools.run("gcc", "-no-pie", "-o", folder / "program", folder / "code.s", *others)
    return folder / "program"


@pytest.fixture(scope="module", params=CHECKING_METHODS)
def probe(request, tmp_path_factory):
    """Gives the addresses that were reached, or None if a check trapped."""
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "main.c").write_text(HARNESS)
    program = linked(folder, assembly_of(protected(PROBES, request.param)), folder / "main.c")

    def run(*numbers):
        done = subprocess.run([program, *map(hex, numbers)], capture_output=True, text=True)
        traps = request.param in ("bounds", "lfence")
        assert done.returncode in ((0, -signal.SIGILL) if traps else (0,))
        return None if done.returncode else [int(word) for word in done.stdout.split()]

    return run


def test_an_address_outside_the_slot_is_unchanged(probe):
    assert [probe(address) for address in ALLOWED] == [[address] for address in ALLOWED]
    assert probe(ALLOWED[3], 100) == [ALLOWED[3], ALLOWED[3] + 100]


@pytest.mark.parametrize("address", [SLOT.start, GHOST, SLOT.stop - 1])
def test_no_address_in_the_slot_is_reached(probe, address):
    assert not any(reached in SLOT for reached in probe(address) or [])


@pytest.mark.parametrize(
    ("start", "end"), [(GHOST, GHOST + 8), (4096, GHOST), (ALLOWED[3], GHOST), (GHOST, ALLOWED[3])]
)
def test_a_copy_neither_starts_nor_ends_in_it(probe, start, end):
    assert not any(reached in SLOT for reached in probe(start, (end - start) % (1 << 64)) or [])


def escapes(folder, assembly, method):
    with linked(folder, assembly, "-nostdlib", "-eaccesses").open("rb") as file:
        elf = ELFFile(file)
        [bound] = elf.get_section_by_name(".symtab").get_symbol_by_name("ghost_bound")
        text = elf.get_section_by_name(".text")
        code = list(Decoder(64, text.data(), ip=text["sh_addr"]))
    return [f"{each:g}" for each in escapes_in(code, Rules(method, bound["st_value"], SLOT.stop))]


@pytest.mark.parametrize("method", CHECKING_METHODS)
def test_every_kind_of_access_is_checked_in_the_machine_code(tmp_path, method):
    assert escapes(tmp_path, assembly_of(protected(EVERY_KIND, method)), method) == []
    assert len(escapes(tmp_path, assembly_of(KERNEL + EVERY_KIND), method)) == 14


def test_bounds_alone_do_not_pass_for_fenced_ones(tmp_path):
    found = escapes(tmp_path, assembly_of(protected(EVERY_KIND, "bounds")), "lfence")
    assert len(found) == 10  # all but the four writes


CHECK = "cmpq ghost_bound(%rip), %rdi; jl 9f"
MASK = """mov %rdi, %rax; shr $39, %rax; cmp ${}, %eax; sete %al; movzbl %al, %eax; shl $39, %rax
or %rdi, %rax"""


@pytest.mark.parametrize(
    ("method", "code", "is_safe"),
    [
        ("bounds", f"{CHECK}; mov 8(%rdi), %rcx", True),
        ("bounds", f"{CHECK}; mov %rdi, 8(%rsp); mov 8(%rsp), %rsi; mov (%rsi), %rcx", True),
        ("bounds", f"{CHECK}; mov (%rsi), %rcx", False),
        ("bounds", f"{CHECK}; mov (%rdi,%rsi), %rcx", False),
        ("bounds", f"{CHECK}; add %rsi, %rdi; mov (%rdi), %rcx", False),
        ("bounds", f"{CHECK}; call 9f; mov (%rdi), %rcx", False),
        ("bounds", f"{CHECK}; mov %gs:(%rdi), %rcx", False),
        ("bounds", f"test %rsi, %rsi; jz 1f; {CHECK}; 1: mov (%rdi), %rcx", False),
        ("bounds", f"{CHECK}; 1: mov (%rdi), %rdi; jmp 1b", False),
        ("bounds", "cmpq ghost_bound(%rip), %rdi; jge 9f; mov (%rdi), %rcx", False),
        ("bounds", "cmpq ghost_bound(%rip), %rdi; inc %rsi; jl 9f; mov (%rdi), %rcx", False),
        ("bounds", f"{CHECK}; lea 8(%rsp), %rax; cmove %rax, %rdi; mov (%rdi), %rcx", True),
        ("bounds", f"{CHECK}; cmove %rsi, %rdi; mov (%rdi), %rcx", False),
        ("lfence", f"{CHECK}; lfence; mov (%rdi), %rcx", True),
        ("lfence", f"lfence; {CHECK}; mov (%rdi), %rcx", False),
        ("mask", f"{CHECK}; mov (%rdi), %rcx", False),
        ("mask", MASK.format(0x1FFFF00) + "; mov (%rax), %rcx", True),
        ("mask", MASK.format(0x1FFFF00) + "; mov (%rdi), %rcx", False),
        ("mask", MASK.format(0x1FFFF01) + "; mov (%rax), %rcx", False),
    ],
)
def test_the_listing_accepts_only_a_whole_check_on_every_path(tmp_path, method, code, is_safe):
    assembly = f".globl accesses; accesses: {code}; 9: ud2; .data; ghost_bound: .quad 0\n"
    assert len(escapes(tmp_path, assembly, method)) == (0 if is_safe else 1)


def test_what_cannot_reach_the_slot_costs_nothing():
    ir = """
    @variable = global i64 0
    define void @fixed() {
      %local = alloca [2 x i64]
      %field = getelementptr i64, ptr %local, i64 1
      %value = load i64, ptr @variable
      store i64 %value, ptr %field
      ret void
    }
    define void @booting(ptr %p) section ".init.text" {
      store i64 0, ptr %p
      ret void
    }"""
    result = protected(ir, "mask")
    assert " asm " not in result
    assert 'c"mask\\00' in result


UPDATES = """
define void @ghost_vm_store(ptr %entry, i64 %value) { ret void }
define i64 @ghost_vm_clear(ptr %entry) { ret i64 0 }
define void @ghost_vm_visit() { ret void }
define void @__switch_to() { ret void }
define i64 @updating(ptr %entry, ptr %other) !dbg !2 {
  %copy = alloca i64
  store volatile i64 1, ptr %copy, !dbg !6
  store volatile i64 2, ptr %entry, !dbg !6
  store volatile i64 3, ptr %other, !dbg !5
  %old = call i64 asm sideeffect "xchgq $0, $1", "=r,=*m,0"(ptr elementtype(i64) %entry, i64 0),
         !dbg !7
  ret i64 %old
}
!llvm.module.flags = !{!8}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "memory.c", directory: "")
!2 = distinct !DISubprogram(name: "updating", unit: !0, spFlags: DISPFlagDefinition)
!3 = distinct !DISubprogram(name: "native_set_pte", unit: !0, spFlags: DISPFlagDefinition)
!4 = distinct !DISubprogram(name: "native_ptep_get_and_clear", unit: !0,
                            spFlags: DISPFlagDefinition)
!5 = !DILocation(line: 1, scope: !2)
!6 = !DILocation(line: 2, scope: !3, inlinedAt: !5)
!7 = !DILocation(line: 3, scope: !4, inlinedAt: !5)
!8 = !{i32 2, !"Debug Info Version", i32 3}
"""


def test_only_page_table_updates_and_task_switches_go_to_the_virtual_machine():
    result = protected(UPDATES, "spaces")
    assert re.findall(r"call \w+ @(ghost_vm_.*\))", result) == [
        "ghost_vm_visit()",
        "ghost_vm_store(ptr %entry, i64 2)",
        "ghost_vm_clear(ptr %entry)",
    ]
    assert re.findall(r"store volatile i64 (\d)", result) == ["1", "3"]


@pytest.mark.parametrize(
    ("ir", "passes", "cause"),
    [
        (KERNEL, ["ghost<method=mpx>"], "the method is mask, .* not mpx"),
        (KERNEL, ["ghost<method=mask>", "ghost<method=empx>"], "has one method"),
        (KERNEL, ["ghost<method=spaces>"], "needs line information"),
        ("", ["ghost<method=mask>"], "CONFIG_GHOST"),
    ],
)
def test_refusals(ir, passes, cause):
    with pytest.raises(BuildError, match=cause):
        llvm.run_passes(ir, passes, [LINUX_PATCHES / "ghost/passes"])


def test_a_scheme_that_checks_no_access_has_no_escapes_to_list(tmp_path, capsys):
    assert main(["escapes", "--scheme", "ghost-spaces", "--out", str(tmp_path)]) == 2
    assert "ghost-spaces checks no access" in capsys.readouterr().err
