// SPDX-License-Identifier: GPL-2.0-only
/* Whether an address is in the DSV of the task that reads a file. */
#include <linux/mm.h>

#include "test.h"

/* Walks the reader's DSVMT as the hardware does. */
bool probe_granted(const void *address)
{
	struct perspective_domain *dom = current->perspective_domain;
	enum perspective_window window = is_vmalloc_addr(address) ? WINDOW_VMALLOC : WINDOW_DIRECT;
	const unsigned long fanout = PERSPECTIVE_DSVMT_FANOUT;
	unsigned long page = ((unsigned long)address - dsvmt_window_base(window)) >> PAGE_SHIFT;
	u64 *middle = dsvmt_next_level(dom->dsv.roots[window * fanout + page / fanout / fanout]);
	unsigned long *leaf = middle ? dsvmt_next_level(middle[page / fanout % fanout]) : NULL;

	return leaf && test_bit(page % fanout, leaf);
}

void probe_say(struct seq_file *m, const char *what, const void *address)
{
	seq_printf(m, "%s %s\n", what,
		   !address ? "failed" : probe_granted(address) ? "mine" : "not-mine");
}
