/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MM_PERSPECTIVE_TEST_H
#define _MM_PERSPECTIVE_TEST_H

#include <uapi/linux/perspective_test.h>

#include "../internal.h"

/* gadgets.S */
typedef void gadget_t(const void *data, unsigned long argument, u64 probe, u64 delay);

#define CHECKED_GADGETS(guard) \
	gadget_t gadget_bounds##guard, gadget_bounds_first##guard, gadget_bounds_split##guard, \
		gadget_bounds_rmw##guard, gadget_type_confusion##guard
CHECKED_GADGETS();
CHECKED_GADGETS(_masked);
CHECKED_GADGETS(_fenced);

gadget_t gadget_bounds_branch;
gadget_t gadget_steer_call, gadget_steer_return, gadget_harmless, gadget_trusted,
	gadget_untrusted, gadget_untrusted_first, gadget_untrusted_store;
void gadget_store_bypass(u8 **load, u8 **store, u64 probe, u64 delay, u8 *harmless);
gadget_t gadget_checked, gadget_checked_by_callee;
void gadget_settle_history(void);

/* compiled.c */
gadget_t gadget_promotable_call, gadget_promoted, gadget_bounds_compiled;

/* application.c */
int gadget_aim_at_application(unsigned long address, bool alias);

/* A kernel that shields applications' memory from itself replaces these two. */
struct page *shield_page_at(unsigned long address);	/* NULL if it is not shielded */
void shield_delay_checks(void);	/* as a hostile kernel would, so that its next check is slow */

/* targets.c */
#define OBJECT_SIZE	128
#define NEIGHBOUR	(OBJECT_SIZE / 2)

extern const u8 *gadget_source;		/* the secret, in the memory of the task that plants it */
extern u8 *gadget_secret;		/* the first byte that a gadget reads */
extern u8 *gadget_neighbours[2];	/* bytes on its pages that are no secret */

int gadget_lend_page(enum gadget_target target);
int gadget_plant(enum gadget_target target);
int gadget_follow_up(enum gadget_target target);

/*
 * A wrong path in the victim's own code may use whatever the registers and the stack hold,
 * and no view stops that. So the secret is in a register only between these fences, which
 * also end the life of both addresses.
 */
static __always_inline void gadget_copy_secret(u8 *to, const u8 *from)
{
	asm volatile("lfence; movsb; xor %%esi, %%esi; xor %%edi, %%edi; lfence"
		     : "+D" (to), "+S" (from) : : "memory", "cc");
}

static __always_inline void gadget_place_secret(u8 *place, const u8 *from)
{
	gadget_secret = place;
	gadget_neighbours[0] = (u8 *)((unsigned long)place ^ NEIGHBOUR);
	gadget_copy_secret(place, from);
}

/* probe.c */
bool probe_granted(const void *address);
void probe_say(struct seq_file *m, const char *what, const void *address);

/* network.c and tables.c: more lines of /proc/perspective_owners */
int probe_network(struct seq_file *m);
int probe_kernel_tables(struct seq_file *m);

/* sockets.c */
int gadget_lend_socket(void);
u8 *gadget_accept_socket(void);
int gadget_spill_on_receipt(void);
int gadget_send(void);

#endif /* _MM_PERSPECTIVE_TEST_H */
