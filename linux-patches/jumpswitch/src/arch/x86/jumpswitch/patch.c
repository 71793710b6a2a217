// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bringing sites' code up to date while other CPUs run it.
 *
 * A site's cmp and its direct branch must change together, or a CPU between the two
 * would call the wrong function. So a breakpoint closes the site, and it is rewritten
 * only once all who were inside have left.
 */
#include <linux/bsearch.h>
#include <linux/cpu.h>
#include <linux/genalloc.h>
#include <linux/memory.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <asm/jumpswitch.h>
#include <asm/nospec-branch.h>
#include <asm/text-patching.h>

#include "internal.h"

#define BLOCK_ALIGN_ORDER	4

static struct gen_pool *blocks __ro_after_init;

static void *retpoline_of(const struct site *site)
{
	return __x86_indirect_thunk_array[site->reg];
}

static u8 *stub_of(const struct site *site)
{
	return __jumpswitch_text_start + (site - jumpswitch_sites) * STUB_SIZE;
}

static __always_inline int against_site(const void *code, const void *site)
{
	const void *other = ((const struct site *)site)->code;

	return code < other ? -1 : code > other;
}

/* A closed site takes the retpoline. Any site may be closed, so this calls nothing. */
noinstr bool jumpswitch_int3_handler(struct pt_regs *regs)
{
	const struct site *site;

	if (user_mode(regs))
		return false;
	site = __inline_bsearch((void *)regs->ip - INT3_INSN_SIZE, jumpswitch_sites,
				jumpswitch_nr_sites, sizeof(*site), against_site);
	if (!site)
		return false;

	if (!site->is_jump)
		int3_emulate_push(regs, (unsigned long)site->code + CALL_SITE_SIZE);
	int3_emulate_jmp(regs, (unsigned long)__x86_indirect_thunk_array[site->reg]);
	arch_atomic_long_inc(&jumpswitch_stats.traps);
	return true;
}

static void do_nothing(struct work_struct *work)
{
}

/*
 * Sites and blocks never sleep, so a task that gives up its CPU has left them.
 * synchronize_rcu() will not do: preemptible RCU takes an interrupt outside a read-side
 * section for a quiescent state, and that may have come right after a cmp.
 */
static void wait_for_quiescence(void)
{
	/* With SCHED_DEBUG, the model of preemption can change while we wait. */
	const bool may_preempt = preempt_model_preemptible() ||
		(IS_ENABLED(CONFIG_PREEMPT_DYNAMIC) && IS_ENABLED(CONFIG_SCHED_DEBUG));

	while (schedule_on_each_cpu(do_nothing) == -ENOMEM)
		schedule_timeout_uninterruptible(1);
	if (may_preempt)
		synchronize_rcu_tasks();
}

static bool wants_block(const struct site *site)
{
	/* With too many targets, a chain of comparisons costs more than it saves. */
	return site->nr_targets > 1 && (!site->overflowed || jumpswitch_kind == KIND_SEARCH);
}

/* Gives where the site is to go for all but its first target. */
static void *renew_slow_path(struct site *site)
{
	static u8 code[MAX_BLOCK_SIZE];
	void *miss = site->overflowed ? retpoline_of(site) : stub_of(site);

	if (site->block)
		gen_pool_free(blocks, (unsigned long)site->block, site->block_size);
	site->block = NULL;
	if (!wants_block(site))
		return miss;

	/* Its size does not depend on where it is. */
	site->block_size = jumpswitch_block_code(site, site->code, miss, code);
	site->block = (u8 *)gen_pool_alloc(blocks, site->block_size);
	if (!site->block)
		return retpoline_of(site);
	jumpswitch_block_code(site, site->block, miss, code);
	text_poke(site->block, code, site->block_size);
	return site->block;
}

static void close_site(struct site *site)
{
	const u8 int3 = INT3_INSN_OPCODE;

	text_poke(site->code, &int3, INT3_INSN_SIZE);
}

static void rewrite_site(struct site *site)
{
	u8 code[CALL_SITE_SIZE];
	const size_t size = jumpswitch_site_code(site, renew_slow_path(site), code);

	text_poke(site->code + INT3_INSN_SIZE, code + INT3_INSN_SIZE, size - INT3_INSN_SIZE);
	jumpswitch_stats.patches++;
}

static void open_site(struct site *site)
{
	u8 code[CALL_SITE_SIZE];

	/* Its first byte is the same wherever it leads. */
	jumpswitch_site_code(site, retpoline_of(site), code);
	text_poke(site->code, code, INT3_INSN_SIZE);
}

/* When this returns, every CPU sees the step's code. */
static void for_all(struct list_head *stale, void (*step)(struct site *))
{
	struct site *site;

	mutex_lock(&text_mutex);
	list_for_each_entry(site, stale, stale)
		step(site);
	text_poke_sync();
	mutex_unlock(&text_mutex);
}

/* It empties the list. */
void jumpswitch_patch(struct list_head *stale)
{
	lockdep_assert_held(&jumpswitch_mutex);
	if (list_empty(stale))
		return;

	/* A CPU that is starting cannot take a breakpoint yet. */
	cpu_hotplug_disable();
	for_all(stale, close_site);
	wait_for_quiescence();
	for_all(stale, rewrite_site);
	for_all(stale, open_site);
	cpu_hotplug_enable();

	while (!list_empty(stale))
		list_del_init(stale->next);
}

int __init jumpswitch_patch_init(void)
{
	u8 *rest = PTR_ALIGN(stub_of(jumpswitch_sites + jumpswitch_nr_sites), SMP_CACHE_BYTES);
	struct site *site;

	if (rest >= __jumpswitch_text_end)
		return -ENOSPC;
	/* Text is writable until init has ended, and nothing leads here yet. */
	for_each_site(site)
		jumpswitch_stub_code(site, stub_of(site), stub_of(site));

	blocks = gen_pool_create(BLOCK_ALIGN_ORDER, NUMA_NO_NODE);
	if (!blocks)
		return -ENOMEM;
	return gen_pool_add(blocks, (unsigned long)rest, __jumpswitch_text_end - rest,
			    NUMA_NO_NODE);
}
