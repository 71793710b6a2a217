// SPDX-License-Identifier: GPL-2.0-only
/*
 * Separate address spaces, on the pair of top-level tables and the switches of page-table
 * isolation. The application's table maps everything, and the kernel's lacks the ghost slot.
 *
 * In Virtual Ghost, a virtual machine that shares the application's space updates page tables and
 * switches tasks for the kernel. The pass sends those operations here, to run in that space.
 */
#include <linux/jump_label.h>
#include <asm/tlbflush.h>

#include "internal.h"

static DEFINE_STATIC_KEY_FALSE(spaces_ready);

/* Linux has made all of its top-level entries by now, and each new pair of tables copies these. */
void __init ghost_spaces_init(void)
{
	pgd_t *kernel_half = swapper_pg_dir + KERNEL_PGD_BOUNDARY;

	memcpy(kernel_to_user_pgdp(kernel_half), kernel_half, KERNEL_PGD_PTRS * sizeof(pgd_t));
	static_branch_enable(&spaces_ready);
}

enum operation { NOTHING, STORE, CLEAR, WRITE_PROTECT };

static __always_inline u64 perform(enum operation operation, u64 *entry, u64 value)
{
	if (operation == STORE)
		WRITE_ONCE(*entry, value);
	if (operation == WRITE_PROTECT)
		clear_bit(_PAGE_BIT_RW, (unsigned long *)entry);
	return operation == CLEAR ? xchg(entry, 0) : 0;
}

/* The operation is a constant, so no branch can be mispredicted while ghost memory is mapped. */
static __always_inline u64 as_vm(enum operation operation, u64 *entry, u64 value)
{
	unsigned long flags, kernel, vm;

	if (!static_branch_likely(&spaces_ready))
		return perform(operation, entry, value);

	raw_local_irq_save(flags);
	kernel = __read_cr3();
	vm = kernel | BIT(PTI_PGTABLE_SWITCH_BIT);
	if (static_cpu_has(X86_FEATURE_PCID)) {
		kernel |= CR3_NOFLUSH;
		vm |= CR3_NOFLUSH | BIT(X86_CR3_PTI_PCID_USER_BIT);
	}
	write_cr3(vm);
	value = perform(operation, entry, value);
	write_cr3(kernel);
	raw_local_irq_restore(flags);
	return value;
}

__used notrace void ghost_vm_store(u64 *entry, u64 value)
{
	as_vm(STORE, entry, value);
}

__used notrace u64 ghost_vm_clear(u64 *entry)
{
	return as_vm(CLEAR, entry, 0);
}

__used notrace void ghost_vm_write_protect(u64 *entry)
{
	as_vm(WRITE_PROTECT, entry, 0);
}

/* The price of a task switch. Registers are not protected here, so there is nothing to do. */
__used notrace void ghost_vm_visit(void)
{
	as_vm(NOTHING, NULL, 0);
}
