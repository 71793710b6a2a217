// SPDX-License-Identifier: GPL-2.0-only
/*
 * The restricted spaces' copy of the text. Every instruction starts where it does in the full
 * kernel, so a switch may come between any two. The copy differs in two ways: it has no
 * retpolines, and a few functions begin with a call that switches.
 */
#include <linux/spinlock.h>
#include <asm/mmu_context.h>
#include <asm/nops.h>
#include <asm/nospec-branch.h>
#include <asm/sections.h>
#include <asm/text-patching.h>
#include <asm/tlbflush.h>
#include <asm/unaligned.h>

#include "ward.h"

#define CS_PREFIX	0x2e
#define REX_B		0x41
#define INDIRECT_OPCODE	0xff
#define MODRM_CALL	0xd0
#define MODRM_JMP	0xe0

/* In large pages. The entry code is the same in both spaces, and has no copy. */
static u8 *copies[KERNEL_IMAGE_SIZE / PMD_SIZE] __ro_after_init;
unsigned int ward_retpolines_removed __ro_after_init;

/*
 * Functions that switch on purpose. The call replaces the no-op that they have for ftrace, so
 * the full kernel pays nothing.
 *
 * Linux shares objects on a stack, such as a wait queue's entries, under spinlocks. Only the
 * full kernel has the stack that other CPUs see, so it must be what takes those. That also
 * covers the scheduler, and makes it safe to wait for a CPU to leave the restricted space.
 */
static const void *const switching[] = {
	_raw_spin_lock,
	_raw_spin_lock_bh,
	_raw_spin_lock_irq,
	_raw_spin_lock_irqsave,
	_raw_spin_trylock,
	_raw_spin_trylock_bh,
	queued_spin_lock_slowpath,
	queued_read_lock_slowpath,
	queued_write_lock_slowpath,
	/* These take CR3 for the full kernel's. */
	switch_mm_irqs_off,
	flush_tlb_mm_range,
};

static u8 **copy_of(const void *addr)
{
	return &copies[((const char *)addr - _text) / PMD_SIZE];
}

static bool has_copy(const void *addr)
{
	return __is_kernel_text((unsigned long)addr) && *copy_of(addr);
}

static void write_copy(const u8 *addr, const u8 *bytes, size_t size)
{
	for (; size; size--, addr++, bytes++) {
		if (has_copy(addr))
			WRITE_ONCE((*copy_of(addr))[(unsigned long)addr & ~PMD_MASK], *bytes);
	}
}

/* Each step of live patching is repeated here before the CPUs are made to see it. */
void ward_text_poked(const void *addr, size_t size)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(switching); i++) {
		if (addr >= switching[i] && addr < switching[i] + CALL_INSN_SIZE)
			return;
	}
	write_copy(addr, addr, size);
}

/* The page-table entry for the large page at @addr. */
u64 ward_text_entry(unsigned long addr)
{
	const u64 rights = __PAGE_KERNEL_LARGE_EXEC & ~(_PAGE_RW | _PAGE_DIRTY | _PAGE_GLOBAL);
	u8 *copy = *copy_of((void *)addr);

	return copy ? __pa(copy) | rights : __pa_symbol(addr) | rights | _PAGE_GLOBAL;
}

/* Prefixes fill it up to @size bytes, since no interrupt comes between those. */
static void __init write_indirect(const u8 *addr, size_t size, u8 modrm, unsigned int reg)
{
	u8 bytes[CALL_INSN_SIZE + 1];

	memset(bytes, CS_PREFIX, size);
	if (reg >= 8)
		bytes[size - 3] = REX_B;
	bytes[size - 2] = INDIRECT_OPCODE;
	bytes[size - 1] = modrm + reg % 8;
	write_copy(addr, bytes, size);
}

static void __init remove_retpoline(const u8 *site)
{
	const u8 *opcode = site + (*site == CS_PREFIX), *end = opcode + CALL_INSN_SIZE;
	const retpoline_thunk_t *thunk = (const void *)end + (s32)get_unaligned_le32(opcode + 1);
	unsigned long reg = thunk - __x86_indirect_thunk_array;

	if ((*opcode != CALL_INSN_OPCODE && *opcode != JMP32_INSN_OPCODE) || reg >= 16)
		return;
	write_indirect(site, end - site, *opcode == CALL_INSN_OPCODE ? MODRM_CALL : MODRM_JMP, reg);
	ward_retpolines_removed++;
}

static void __init remove_retpolines(void)
{
	unsigned int reg;
	s32 *offset;

	if (!cpu_feature_enabled(X86_FEATURE_RETPOLINE))
		return;
	for (offset = __retpoline_sites; offset < __retpoline_sites_end; offset++) {
		if (has_copy((void *)offset + *offset))
			remove_retpoline((void *)offset + *offset);
	}
	/* That list misses the calls that assembly code has as alternatives. */
	for (reg = 0; reg < 16; reg++)
		write_indirect(__x86_indirect_thunk_array[reg], CALL_INSN_SIZE, MODRM_JMP, reg);
}

static int __init add_switch(const void *function)
{
	u8 call[CALL_INSN_SIZE];

	if (!has_copy(function) || memcmp(function, x86_nops[CALL_INSN_SIZE], CALL_INSN_SIZE)) {
		pr_err("ward: %ps does not start with ftrace's no-op\n", function);
		return -EINVAL;
	}
	__text_gen_insn(call, CALL_INSN_OPCODE, function, ward_switch, CALL_INSN_SIZE);
	write_copy(function, call, CALL_INSN_SIZE);
	return 0;
}

/* The caller keeps the text from changing. */
int __init ward_text_init(void)
{
	unsigned int i;
	int err = 0;
	char *addr;
	u8 *copy;

	for (addr = _text; addr < _etext; addr += PMD_SIZE) {
		if (addr + PMD_SIZE > __entry_text_start && addr < __entry_text_end)
			continue;
		copy = (u8 *)__get_free_pages(GFP_PERSPECTIVE, get_order(PMD_SIZE));
		if (!copy)
			return -ENOMEM;
		memcpy_and_pad(copy, PMD_SIZE, addr, _etext - addr, INT3_INSN_OPCODE);
		*copy_of(addr) = copy;
	}
	remove_retpolines();
	for (i = 0; i < ARRAY_SIZE(switching) && !err; i++)
		err = add_switch(switching[i]);
	return err;
}
