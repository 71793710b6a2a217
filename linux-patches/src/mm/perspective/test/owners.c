// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading /proc/perspective_owners allocates in ways that a program cannot bring
 * about at will, and says of each whether the memory is in the reader's DSV.
 */
#include <linux/dma-mapping.h>
#include <linux/dmapool.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/mempool.h>
#include <linux/platform_device.h>
#include <linux/proc_fs.h>
#include <linux/radix-tree.h>
#include <linux/sched/mm.h>
#include <linux/skbuff.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include <linux/zsmalloc.h>

#include "test.h"

/* More than the pools have at hand, so that they must grow. */
#define POOL_FRAGMENTS	16
#define POOL_AREAS	16

static void *borrowed;

static void allocate(void)
{
	WRITE_ONCE(borrowed, kmalloc(64, GFP_ATOMIC));
}

static void say_borrowed(struct seq_file *m, const char *what)
{
	probe_say(m, what, borrowed);
	kfree(borrowed);
	borrowed = NULL;
}

static void in_irq_work(struct irq_work *work)
{
	allocate();
}

static void in_tasklet(struct tasklet_struct *tasklet)
{
	allocate();
}

static void in_worker(struct work_struct *work)
{
	allocate();
}

static void show_contexts(struct seq_file *m)
{
	static DEFINE_IRQ_WORK(interrupt, in_irq_work);
	static DECLARE_TASKLET(tasklet, in_tasklet);
	static DECLARE_WORK(work, in_worker);
	unsigned int flags;

	allocate();
	say_borrowed(m, "task");

	irq_work_queue(&interrupt);
	while (irq_work_is_busy(&interrupt))
		cpu_relax();
	say_borrowed(m, "interrupt");

	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	tasklet_kill(&tasklet);
	say_borrowed(m, "softirq");

	flags = memalloc_noreclaim_save();
	allocate();
	memalloc_noreclaim_restore(flags);
	say_borrowed(m, "reclaim");

	borrowed = kmalloc(64, GFP_NOFS);
	say_borrowed(m, "file-system");

	flags = memalloc_nofs_save();
	allocate();
	memalloc_nofs_restore(flags);
	say_borrowed(m, "transaction");

	schedule_work(&work);
	flush_work(&work);
	say_borrowed(m, "worker");
}

static void show_radix_preload(struct seq_file *m)
{
	struct radix_tree_preload *pool;

	/* Drop what is there, so that the refill is the reader's. */
	local_lock(&radix_tree_preloads.lock);
	pool = this_cpu_ptr(&radix_tree_preloads);
	pool->nr = 0;
	pool->nodes = NULL;
	local_unlock(&radix_tree_preloads.lock);
	if (radix_tree_preload(GFP_KERNEL))
		return;
	probe_say(m, "radix-preload", this_cpu_ptr(&radix_tree_preloads)->nodes);
	radix_tree_preload_end();
}

/* A head that the reader frees into the per-CPU cache would be the next one handed out. */
static void show_skb_cache(struct seq_file *m)
{
	struct sk_buff *skb = alloc_skb(64, GFP_KERNEL);
	void *data = kmalloc(PAGE_SIZE, GFP_KERNEL);

	local_bh_disable();
	napi_consume_skb(skb, 1);
	skb = data ? napi_build_skb(data, PAGE_SIZE) : NULL;
	local_bh_enable();
	probe_say(m, "skb-cache", skb);
	if (skb)
		skb->head_frag = 0;	/* so that it is freed as it was allocated */
	kfree_skb(skb);
}

static void show_percpu_chunk(struct seq_file *m)
{
	void __percpu *areas[POOL_AREAS];
	int i;

	for (i = 0; i < POOL_AREAS; i++)
		areas[i] = __alloc_percpu(PCPU_MIN_UNIT_SIZE, PAGE_SIZE);
	probe_say(m, "percpu-chunk", areas[i - 1] ?
		  __va(per_cpu_ptr_to_phys(per_cpu_ptr(areas[i - 1], 0))) : NULL);
	for (i = 0; i < POOL_AREAS; i++)
		free_percpu(areas[i]);
}

static void show_dma_pool(struct seq_file *m)
{
	struct platform_device *device;
	struct dma_pool *pool;
	dma_addr_t bus_address;
	void *block;

	device = platform_device_register_simple("perspective", PLATFORM_DEVID_AUTO, NULL, 0);
	if (IS_ERR(device))
		return;
	pool = dma_pool_create("perspective", &device->dev, 64, 64, 0);
	block = pool ? dma_pool_alloc(pool, GFP_KERNEL, &bus_address) : NULL;
	probe_say(m, "dma-pool", block);
	if (block)
		dma_pool_free(pool, block, bus_address);
	dma_pool_destroy(pool);
	platform_device_unregister(device);
}

static void show_compressed_pool(struct seq_file *m)
{
	struct zs_pool *pool = zs_create_pool("perspective");
	unsigned long handle;

	if (!pool)
		return;
	handle = zs_malloc(pool, 64, GFP_KERNEL);
	if (!IS_ERR_VALUE(handle)) {
		probe_say(m, "compressed-pool", zs_map_object(pool, handle, ZS_MM_RO));
		zs_unmap_object(pool, handle);
		zs_free(pool, handle);
	}
	zs_destroy_pool(pool);
}

static void show_pools(struct seq_file *m)
{
	mempool_t *pool = mempool_create_kmalloc_pool(1, 64);
	void *fragment = NULL;
	int i;

	probe_say(m, "mempool", pool ? pool->elements[0] : NULL);
	mempool_destroy(pool);

	for (i = 0; i < POOL_FRAGMENTS; i++) {
		fragment = netdev_alloc_frag(PAGE_SIZE);
		if (i == POOL_FRAGMENTS - 1)
			probe_say(m, "page-fragment", fragment);
		if (fragment)
			skb_free_frag(fragment);
	}
	show_radix_preload(m);
	show_percpu_chunk(m);
	show_skb_cache(m);
	show_dma_pool(m);
	if (IS_ENABLED(CONFIG_PERSPECTIVE_TEST_POOLS))
		show_compressed_pool(m);
}

/* Large enough to need a leaf that the DSVMT does not have yet. */
static void show_alias(struct seq_file *m)
{
	u8 *area = vmalloc(4 * PMD_SIZE), *inside = area ? area + 2 * PMD_SIZE : NULL;

	probe_say(m, "vmalloc-frame", inside ? page_address(vmalloc_to_page(inside)) : NULL);
	probe_say(m, "vmalloc-address", inside);
	vfree(area);
	probe_say(m, "vmalloc-address-after-free", inside);
}

static int owners_show(struct seq_file *m, void *v)
{
	if (!current->perspective_domain)
		return -ENODEV;
	probe_say(m, "stack", current->stack);
	show_contexts(m);
	show_pools(m);
	show_alias(m);
	return probe_kernel_tables(m) ?: probe_network(m);
}

static int __init owners_init(void)
{
	return proc_create_single("perspective_owners", 0400, NULL, owners_show) ? 0 : -ENOMEM;
}
device_initcall(owners_init);
