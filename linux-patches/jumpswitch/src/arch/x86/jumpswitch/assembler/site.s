# SPDX-License-Identifier: GPL-2.0-only
# A site as it is compiled: every way through it ends at the retpoline. code.c writes
# the same layouts at run time.

.set .Ljumpswitch_number, 0
.irp reg, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
	.set .Ljumpswitch_\reg, .Ljumpswitch_number
	.set .Ljumpswitch_number, .Ljumpswitch_number + 1
.endr

# cmp $0x7fffffff, %reg. In bytes, since the assembler would shorten it for %rax.
.macro jumpswitch_cmp reg
.Ljumpswitch_site\@:
	.byte	0x48 | (.Ljumpswitch_\reg >> 3), 0x81, 0xf8 | (.Ljumpswitch_\reg & 7)
	.long	0x7fffffff
	.pushsection .jumpswitch_sites, "a"
	.long	.Ljumpswitch_site\@ - .
	.popsection
.endm

.macro jumpswitch_call reg
	jumpswitch_cmp \reg
	jnz	.Ljumpswitch_slow\@
	call	__x86_indirect_thunk_\reg
	jmp	.Ljumpswitch_done\@
.Ljumpswitch_slow\@:
	call	__x86_indirect_thunk_\reg
.Ljumpswitch_done\@:
.endm

# A tail call or a computed goto.
.macro jumpswitch_jmp reg
	jumpswitch_cmp \reg
	{disp32} jz .Ljumpswitch_slow\@
.Ljumpswitch_slow\@:
	jmp	__x86_indirect_thunk_\reg
.endm
