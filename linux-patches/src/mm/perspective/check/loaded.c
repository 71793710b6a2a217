// SPDX-License-Identifier: GPL-2.0-only
/* The part of a scan that looks at module space. It reads the ISV pages as the hardware does. */
#include <linux/module.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "../loaded/loaded.h"
#include "check.h"

/* The frame that a small page maps at @addr, or 0. */
static unsigned long frame_at(unsigned long addr)
{
	unsigned int level;
	pte_t *pte = lookup_address(addr, &level);

	return pte && level == PG_LEVEL_4K && pte_present(*pte) ? pte_pfn(*pte) : 0;
}

/* Modules' data serves everyone, and BPF programs share pages whoever loaded them. */
void perspective_check_module_space(void)
{
	unsigned long addr, pfn;
	unsigned int level;

	for (addr = MODULES_VADDR; addr < MODULES_END; addr += PAGE_SIZE) {
		if (!lookup_address(addr, &level)) {
			addr = ALIGN(addr + 1, PMD_SIZE) - PAGE_SIZE;
			continue;
		}
		pfn = frame_at(addr);
		if (pfn && pfn < max_pfn && live_owner(pfn))
			perspective_found(FINDING_MODULE_PAGE, "address %#lx in view %u", addr,
					  live_owner(pfn));
	}
}

/* The JIT fills what it frees with int3, which never starts a program. */
static bool is_live_code(unsigned long addr, bool starts_range)
{
	u8 byte;

	if (__module_address(addr))
		return __module_text_address(addr);
	return !copy_from_kernel_nofault(&byte, (void *)addr, 1) &&
	       !(starts_range && byte == INT3_INSN_OPCODE);
}

void perspective_check_loaded_text(struct perspective_domain *dom)
{
	unsigned long i, pfn, text, start, end;

	for (i = 0; i < LOADED_PAGES; i++) {
		pfn = frame_at(loaded_isv_address(dom->id) + i * PAGE_SIZE);
		if (!pfn || is_zero_pfn(pfn))
			continue;
		text = LOADED_START + i * BITS_PER_ISV_PAGE;
		for_each_set_bitrange(start, end, pfn_to_kaddr(pfn), BITS_PER_ISV_PAGE) {
			/* A range at bit 0 may go on from the page before. */
			if (!is_live_code(text + start, start) || !is_live_code(text + end - 1, false))
				perspective_found(FINDING_FREED_CODE, "address %#lx in view %u",
						  text + start, dom->id);
		}
	}
}
