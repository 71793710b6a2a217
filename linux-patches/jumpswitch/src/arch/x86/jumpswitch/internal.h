/* SPDX-License-Identifier: GPL-2.0-only */
/* JumpSwitches, after Amit, Jacobs and Wei (USENIX ATC 2019). */
#ifndef _X86_JUMPSWITCH_INTERNAL_H
#define _X86_JUMPSWITCH_INTERNAL_H

#define SAMPLE_SLOTS	256	/* indexed by a byte */
#define SAMPLE_SHIFT	4	/* of sizeof(struct sample) */
#define LEARNER_SIZE	128

#ifndef __ASSEMBLY__

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/percpu.h>

#define CALL_SITE_SIZE	21
#define JUMP_SITE_SIZE	18
#define STUB_SIZE	10

#define OUTLINE_TARGETS	7	/* with the inline one */
#define SEARCH_TARGETS	32
#define MAX_BLOCK_SIZE	(SEARCH_TARGETS * 24)

/* What a site grows into when it has more than one target. */
enum kind { KIND_OFF, KIND_INLINE, KIND_OUTLINE, KIND_SEARCH };

/* All of the kernel's text is in the top 2 GB, so 32 signed bits hold an address. */
struct target {
	s32 address;
	u32 calls;	/* in the epoch in which it was learnt */
};

struct site {
	u8 *code;
	u8 reg;
	bool is_jump;
	bool overflowed;	/* it has more targets than fit, and has stopped learning */
	u8 nr_targets;
	u16 block_size;
	u8 *block;		/* the code for all targets but the first, or NULL */
	struct target *targets;	/* the hottest first */
	u64 learning_since;	/* an epoch */
	struct list_head stale;	/* on a list while its code is out of date */
};

/* How often one site took its slow path to one target. learn.S fills these. */
struct sample {
	u64 key;	/* the site's index above the target's address, or 0 */
	u64 calls;
};

struct jumpswitch_stats {
	u64 epochs;
	u64 patches;	/* of one site each */
	u64 relearnt;
	u64 sampled;	/* calls that the tables counted */
	atomic_long_t traps;
};

static inline void *target_code(const struct target *target)
{
	return (void *)(long)target->address;
}

/* vmlinux.lds.S. The spare text has a stub for each site, and then the blocks. */
extern s32 __jumpswitch_sites[], __jumpswitch_sites_end[];
extern u8 __jumpswitch_text_start[], __jumpswitch_text_end[];

/* learn.S */
extern u8 jumpswitch_learners[][LEARNER_SIZE];	/* by register */

/* sites.c */
extern struct site *jumpswitch_sites;	/* in the order of their addresses */
extern unsigned int jumpswitch_nr_sites;

#define for_each_site(site) \
	for (site = jumpswitch_sites; site < jumpswitch_sites + jumpswitch_nr_sites; site++)

int jumpswitch_find_sites(unsigned int most_targets);

/* code.c */
void jumpswitch_stub_code(const struct site *site, const u8 *at, u8 *out);
size_t jumpswitch_block_code(const struct site *site, const u8 *at, const void *miss, u8 *out);
size_t jumpswitch_site_code(const struct site *site, const void *slow, u8 *out);

/* patch.c */
int jumpswitch_patch_init(void);
void jumpswitch_patch(struct list_head *stale);

/* worker.c. The mutex covers the sites and the statistics. */
extern struct mutex jumpswitch_mutex;
extern struct jumpswitch_stats jumpswitch_stats;
extern enum kind jumpswitch_kind;
extern const char *const jumpswitch_kind_names[];
DECLARE_PER_CPU_ALIGNED(struct sample, jumpswitch_samples[SAMPLE_SLOTS]);

void jumpswitch_end_epoch(void);
void jumpswitch_forget(void);

#endif /* __ASSEMBLY__ */
#endif /* _X86_JUMPSWITCH_INTERNAL_H */
