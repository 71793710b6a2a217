// SPDX-License-Identifier: GPL-2.0-only
/* The worker, which decides at the end of each epoch what the sites are to promote. */
#include <linux/delay.h>
#include <linux/kallsyms.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/string.h>
#include <asm/cpufeature.h>

#include "internal.h"

#define RELEARN_BATCH	16
#define RELEARN_EPOCHS	60	/* from one time that a site relearns to the next */
#define MIN_EPOCH_US	100

DEFINE_MUTEX(jumpswitch_mutex);
DEFINE_PER_CPU_ALIGNED(struct sample, jumpswitch_samples[SAMPLE_SLOTS]);
static_assert(sizeof(struct sample) == 1 << SAMPLE_SHIFT);

struct jumpswitch_stats jumpswitch_stats;
enum kind jumpswitch_kind __ro_after_init;

const char *const jumpswitch_kind_names[] = {
	[KIND_OFF] = "off",
	[KIND_INLINE] = "inline",
	[KIND_OUTLINE] = "outline",
	[KIND_SEARCH] = "search",
};

static const unsigned int most_targets[] = {
	[KIND_INLINE] = 1,
	[KIND_OUTLINE] = OUTLINE_TARGETS,
	[KIND_SEARCH] = SEARCH_TARGETS,
};

static char *kind_option __initdata = "outline";
static char *epoch_option __initdata = "1000000";
static unsigned int epoch_us __ro_after_init;

static struct sample *gathered __ro_after_init;	/* room for every CPU's table */

static int by_key(const void *a, const void *b)
{
	const u64 first = ((const struct sample *)a)->key, second = ((const struct sample *)b)->key;

	return first < second ? -1 : first > second;
}

/* Moves the CPUs' samples to `gathered`, one for each pair. Gives their number. */
static unsigned int gather(void)
{
	unsigned int cpu, i, taken = 0, pairs = 0;

	for_each_possible_cpu(cpu) {
		struct sample *table = per_cpu(jumpswitch_samples, cpu);

		for (i = 0; i < SAMPLE_SLOTS; i++) {
			if (!READ_ONCE(table[i].key))
				continue;
			gathered[taken].calls = xchg(&table[i].calls, 0);
			gathered[taken++].key = xchg(&table[i].key, 0);
		}
	}
	sort(gathered, taken, sizeof(*gathered), by_key, NULL);
	for (i = 0; i < taken; i++) {
		if (pairs && gathered[pairs - 1].key == gathered[i].key)
			gathered[pairs - 1].calls += gathered[i].calls;
		else
			gathered[pairs++] = gathered[i];
	}
	return pairs;
}

static bool knows(const struct site *site, s32 address)
{
	int i;

	for (i = 0; i < site->nr_targets; i++)
		if (site->targets[i].address == address)
			return true;
	return false;
}

/* If there is no room, the coldest target is dropped, which may be the new one. */
static void add_target(struct site *site, struct target target)
{
	int i = site->nr_targets;

	if (site->nr_targets < most_targets[jumpswitch_kind]) {
		site->nr_targets++;
	} else {
		site->overflowed = true;
		if (site->targets[--i].calls >= target.calls)
			return;
	}
	for (; i > 0 && site->targets[i - 1].calls < target.calls; i--)
		site->targets[i] = site->targets[i - 1];
	site->targets[i] = target;
}

static void promote(struct list_head *stale)
{
	const struct sample *sample, *end = gathered + gather();

	for (sample = gathered; sample < end; sample++) {
		struct site *site = &jumpswitch_sites[upper_32_bits(sample->key)];
		const struct target target = {
			.address = lower_32_bits(sample->key),
			.calls = min_t(u64, sample->calls, U32_MAX),
		};

		jumpswitch_stats.sampled += sample->calls;
		/* Other code can be freed, and a wrong path would then run whatever came next. */
		if (!is_kernel_text((unsigned long)target_code(&target)) ||
		    knows(site, target.address))
			continue;
		add_target(site, target);
		list_move_tail(&site->stale, stale);
	}
}

static void start_learning(struct site *site, struct list_head *stale)
{
	site->nr_targets = 0;
	site->overflowed = false;
	list_move_tail(&site->stale, stale);
}

/* A site with one target need not relearn, since a second shows up in its slow path. */
static void relearn_some(struct list_head *stale)
{
	static unsigned int next;
	unsigned int tried, chosen = 0;

	for (tried = 0; tried < jumpswitch_nr_sites && chosen < RELEARN_BATCH; tried++) {
		struct site *site = &jumpswitch_sites[next];

		if (++next == jumpswitch_nr_sites)
			next = 0;
		if ((site->nr_targets > 1 || site->overflowed) &&
		    jumpswitch_stats.epochs - site->learning_since >= RELEARN_EPOCHS) {
			site->learning_since = jumpswitch_stats.epochs;
			start_learning(site, stale);
			chosen++;
		}
	}
	jumpswitch_stats.relearnt += chosen;
}

void jumpswitch_end_epoch(void)
{
	LIST_HEAD(stale);

	mutex_lock(&jumpswitch_mutex);
	jumpswitch_stats.epochs++;
	promote(&stale);
	if (list_empty(&stale))
		relearn_some(&stale);
	jumpswitch_patch(&stale);
	mutex_unlock(&jumpswitch_mutex);
}

void jumpswitch_forget(void)
{
	LIST_HEAD(stale);
	struct site *site;

	mutex_lock(&jumpswitch_mutex);
	for_each_site(site) {
		site->learning_since = jumpswitch_stats.epochs;
		if (site->nr_targets)
			start_learning(site, &stale);
	}
	jumpswitch_patch(&stale);
	gather();
	mutex_unlock(&jumpswitch_mutex);
}

static int worker(void *unused)
{
	while (!kthread_should_stop()) {
		usleep_idle_range(epoch_us, epoch_us);
		jumpswitch_end_epoch();
	}
	return 0;
}

static int __init set_kind(char *text)
{
	kind_option = text;
	return 1;
}
__setup("jumpswitch=", set_kind);

static int __init set_epoch(char *text)
{
	epoch_option = text;
	return 1;
}
__setup("jumpswitch_epoch_us=", set_epoch);

static int __init start(void)
{
	LIST_HEAD(stale);
	struct site *site;
	int error;

	gathered = kvcalloc(num_possible_cpus() * SAMPLE_SLOTS, sizeof(*gathered), GFP_KERNEL);
	if (!gathered)
		return -ENOMEM;
	error = jumpswitch_find_sites(most_targets[jumpswitch_kind]) ?: jumpswitch_patch_init();
	if (error)
		return error;
	/* gcc passes over an assembler that is not executable, without a word. */
	if (!jumpswitch_nr_sites)
		panic("jumpswitch: the kernel has no sites: did assembler/as run?");

	mutex_lock(&jumpswitch_mutex);
	for_each_site(site)
		start_learning(site, &stale);
	jumpswitch_patch(&stale);
	mutex_unlock(&jumpswitch_mutex);
	return PTR_ERR_OR_ZERO(kthread_run(worker, NULL, "jumpswitch"));
}

/* A run that went on without what its options ask for would measure something else. */
static int __init jumpswitch_init(void)
{
	const int kind = match_string(jumpswitch_kind_names, ARRAY_SIZE(jumpswitch_kind_names),
				      kind_option);
	int error;

	if (kind < 0)
		panic("jumpswitch=%s: want off, inline, outline or search", kind_option);
	if (kstrtouint(epoch_option, 10, &epoch_us) || epoch_us < MIN_EPOCH_US)
		panic("jumpswitch_epoch_us=%s: want a number from %d", epoch_option, MIN_EPOCH_US);
	if (kind == KIND_OFF)
		return 0;
	if (!cpu_feature_enabled(X86_FEATURE_RETPOLINE) ||
	    cpu_feature_enabled(X86_FEATURE_RETPOLINE_LFENCE))
		panic("jumpswitch=%s needs spectre_v2=retpoline,generic", kind_option);

	jumpswitch_kind = kind;
	error = start();
	if (error)
		panic("jumpswitch: cannot start: %pe", ERR_PTR(error));
	return 0;
}
late_initcall(jumpswitch_init);
