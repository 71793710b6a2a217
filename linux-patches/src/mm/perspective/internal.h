/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MM_PERSPECTIVE_INTERNAL_H
#define _MM_PERSPECTIVE_INTERNAL_H

#include <linux/gfp.h>
#include <linux/list.h>
#include <linux/memblock.h>
#include <linux/percpu.h>
#include <linux/perspective.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/seq_file.h>
#include <asm/perspective_abi.h>

#include "release.h"

/* Perspective's own tables belong to no domain, whoever asks for them. */
#define GFP_PERSPECTIVE		(GFP_KERNEL | __GFP_UNOWNED)

#define PERSPECTIVE_MAX_CACHES	1024

/* A frame's owner is a view id or one of these. */
#define OWNER_NONE		PERSPECTIVE_EMPTY_VIEW
#define OWNER_EVERYONE		U16_MAX

/* Which DSVMT the hardware is shown. The domain's own is kept up in each case. */
enum perspective_dsv_mode {
	DSV_OWNED,
	DSV_EMPTY,
	DSV_FULL,
	NR_DSV_MODES,
};

struct dsvmt {
	u64 *roots;
	unsigned long *frames;	/* the direct map's leaves, as one bitmap by pfn */
};

struct perspective_counters {
	unsigned long pages_granted;
	unsigned long pages_zeroed;
	unsigned long invalidations;
};

struct perspective_domain {
	u64 view;		/* value for MSR_PERSPECTIVE_VIEW */
	u16 id;
	enum perspective_dsv_mode dsv_mode;
	struct dsvmt dsv;
	struct perspective_counters __percpu *counters;
	struct page **isv;	/* NULL stands for the zero page */
	struct list_head slab_list;
	void *receive_stacks[NR_CPUS];
	struct kmem_cache *caches[PERSPECTIVE_MAX_CACHES];
};

DECLARE_PER_CPU(struct perspective_domain *, perspective_receiver);

/* Interrupts, reclaim and file systems do not work for the task that they borrow. */
static inline bool serves_others(gfp_t gfp)
{
	const unsigned int scopes = PF_FOR_OTHERS | PF_MEMALLOC | PF_MEMALLOC_NOFS |
				    PF_MEMALLOC_NOIO;

	/* GFP_NOFS and GFP_NOIO: metadata, journals and requests, which cover anyone's files. */
	return !in_task() || (current->flags & scopes) ||
	       (gfp & (__GFP_DIRECT_RECLAIM | __GFP_FS)) == __GFP_DIRECT_RECLAIM;
}

/* The domain that an allocation made here and now is for, or NULL. */
static inline struct perspective_domain *allocating_domain(gfp_t gfp)
{
	if ((gfp & __GFP_UNOWNED) && !perspective_fault(OWNED_POOLS))
		return NULL;
	if (perspective_tuned(sockets) && in_serving_softirq() && !in_hardirq() && !in_nmi())
		return current->flags & PF_FOR_OTHERS ? NULL : this_cpu_read(perspective_receiver);
	if (serves_others(gfp) && !perspective_fault(ANY_CONTEXT))
		return NULL;
	return current->perspective_domain;
}

/* The node that a DSVMT entry leads to, or NULL. */
static inline void *dsvmt_next_level(u64 entry)
{
	return entry & PERSPECTIVE_DSVMT_NEXT ? __va(entry & PERSPECTIVE_DSVMT_ADDR_MASK) : NULL;
}

/* The linker script: the notes that hold the build id. */
extern const char __start_notes[], __stop_notes[];

/* copy.c */
void perspective_copies_init(void);

/* domain.c */
int perspective_domains_init(void);
struct perspective_domain *perspective_domain_create(void);
void perspective_domain_destroy(struct perspective_domain *dom);
void perspective_domain_set_dsv_mode(struct perspective_domain *dom,
				     enum perspective_dsv_mode mode);

/* dsvmt.c */
unsigned long dsvmt_window_base(enum perspective_window window);
u64 *dsvmt_alloc_roots(void);
void dsvmt_grant_window(u64 *roots, enum perspective_window window);
int dsvmt_create(struct dsvmt *table);
void dsvmt_destroy(struct dsvmt *table);
bool dsvmt_grant(struct dsvmt *table, unsigned long addr, gfp_t gfp);
void dsvmt_revoke(struct dsvmt *table, unsigned long addr);
void dsvmt_grant_frames(struct dsvmt *table, unsigned long pfn, unsigned int order);
void dsvmt_revoke_frames(struct dsvmt *table, unsigned long pfn, unsigned int order);

/* grants.c */
int perspective_grant_range(struct perspective_domain *dom, void *start, void *end);
void perspective_grant_everyones_frames(struct perspective_domain *dom);

/* hardware.c */
int perspective_hardware_init(unsigned long base, unsigned long size);
void perspective_reload_views(void);
void perspective_invalidate_pages(struct perspective_domain *dom,
				  unsigned long addr, unsigned long nr);
void perspective_invalidate_view(struct perspective_domain *dom, u64 which);
void perspective_self_test(struct perspective_domain *dom);

/* isv.c */
/* KASAN backs all of the ISVs' address space with shadow memory: 900 MB for 4,096 ids. */
#define PERSPECTIVE_NR_VIEWS	(IS_ENABLED(CONFIG_KASAN_VMALLOC) ? 256 : PERSPECTIVE_MAX_VIEWS)

int perspective_isv_init(void);
unsigned long perspective_isv_base(void);
unsigned long perspective_text_size(void);
int perspective_isv_create(struct perspective_domain *dom);
void perspective_isv_destroy(struct perspective_domain *dom);
int perspective_isv_load(struct perspective_domain *dom, const void *data,
			 size_t size, bool may_widen);
unsigned long perspective_isv_bytes(struct perspective_domain *dom);
int perspective_deny_load(const void *data, size_t size);
void perspective_deny_show(struct seq_file *m);

/* pages.c */
extern u16 *perspective_owners;
int perspective_pages_init(void);
void perspective_give_pages(struct perspective_domain *dom, struct page *page,
			    unsigned int order, bool clean);
void perspective_take_pages(struct page *page, unsigned int order);
void perspective_disown_all(struct perspective_domain *dom);

/* receive.c */
#define perspective_receives()	(IS_ENABLED(CONFIG_PERSPECTIVE_RECEIVE) && perspective_step(receive))

bool perspective_socket_was_passed(const struct sock *sk);
int perspective_receive_create(struct perspective_domain *dom);
void perspective_receive_destroy(struct perspective_domain *dom);
int tcp_v4_do_rcv_on_stack(struct sock *sk, struct sk_buff *skb, void *stack_top);

/* recycle.c */
int perspective_recycle_init(void);
void perspective_note_last_owner(struct perspective_domain *dom, unsigned long pfn,
				 unsigned int order);
bool perspective_comes_back(struct perspective_domain *dom, struct page *page,
			    unsigned int order);
void perspective_forget_last_owner(struct perspective_domain *dom);

/* registry.c. Whoever finds a domain must be in an RCU read-side section. */
extern struct perspective_domain __rcu *perspective_domains[PERSPECTIVE_NR_VIEWS];

static inline struct perspective_domain *perspective_domain_find(unsigned long id)
{
	return id < PERSPECTIVE_NR_VIEWS ? rcu_dereference_raw(perspective_domains[id]) : NULL;
}

static inline struct perspective_domain *perspective_owner_of(unsigned long pfn)
{
	return pfn < max_pfn ? perspective_domain_find(READ_ONCE(perspective_owners[pfn])) : NULL;
}

struct perspective_domain *perspective_domain_next(unsigned long *id);
int perspective_reserve_id(struct perspective_domain *dom);
void perspective_publish(struct perspective_domain *dom);
void perspective_withdraw(struct perspective_domain *dom);
void perspective_release_id(struct perspective_domain *dom);

/* shared.c */
extern bool perspective_unknown_is_public;
void perspective_shared_init(void);
int perspective_grant_shared(struct perspective_domain *dom);

/* slab.c */
struct perspective_slab_usage {
	unsigned long pages;
	unsigned long reassigned_pages;
	unsigned long frees;	/* with CONFIG_SLUB_STATS */
};

int perspective_slab_create(struct perspective_domain *dom);
void perspective_slab_destroy(struct perspective_domain *dom);
struct perspective_slab_usage perspective_slab_usage(struct perspective_domain *dom);

/* steps.c */
int perspective_steps_init(void);

/* tuning/ */
extern char __perspective_public_start[], __perspective_public_end[];
extern char __perspective_public_per_cpu_start[], __perspective_public_per_cpu_end[];
void perspective_public_init(void);
int perspective_grant_public(struct perspective_domain *dom);
void perspective_pool_claim(struct perspective_domain *dom, struct page *page,
			    unsigned int order, bool zeroed);

#endif /* _MM_PERSPECTIVE_INTERNAL_H */
