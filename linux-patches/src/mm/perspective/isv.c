// SPDX-License-Identifier: GPL-2.0-only
/*
 * ISV pages: each view's bitmap of trusted kernel text, mapped where the hardware
 * looks for it. Callers serialise the loads, of all views and of the deny list.
 */
#include <linux/bitmap.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <uapi/linux/perspective.h>
#include <asm/sections.h>
#include <asm/tlbflush.h>

#include "internal.h"
#include "isv_pages.h"
#include "loaded/loaded.h"

#define WITH_LOADED	IS_ENABLED(CONFIG_PERSPECTIVE_LOADED)

static unsigned long isv_base __ro_after_init;
static u8 build_id[BUILD_ID_SIZE_MAX] __ro_after_init;

/* Text that is in no view. */
static struct page **denied;

static unsigned long pages_per_view(void)
{
	return DIV_ROUND_UP(_etext - _stext, BITS_PER_ISV_PAGE);
}

/* Those between the kernel's text and module space are never mapped. */
static unsigned long pages_spanned(void)
{
	if (WITH_LOADED)
		return (LOADED_START + LOADED_SIZE - (unsigned long)_stext) / BITS_PER_ISV_PAGE;
	return pages_per_view();
}

unsigned long perspective_text_size(void)
{
	return pages_spanned() * BITS_PER_ISV_PAGE;
}

unsigned long perspective_isv_base(void)
{
	return isv_base;
}

static struct page **alloc_bitmap(void)
{
	return kvcalloc(pages_per_view(), sizeof(struct page *), GFP_PERSPECTIVE);
}

static void free_bitmap(struct page **bitmap)
{
	unsigned long i;

	for (i = 0; bitmap && i < pages_per_view(); i++) {
		if (bitmap[i])
			__free_page(bitmap[i]);
	}
	kvfree(bitmap);
}

static int map_page(pte_t *pte, unsigned long addr, void *bitmap)
{
	unsigned long index = ((addr - isv_base) >> PAGE_SHIFT) % pages_spanned();

	set_pte_at(&init_mm, addr, pte, mk_pte(page_of(bitmap, index), PAGE_KERNEL_RO));
	return 0;
}

/*
 * Put @bitmap, or no bits if it is NULL, in force on all cores. This can fail only
 * the first time for a view id, when it makes the page tables.
 */
static int install(struct perspective_domain *dom, struct page **bitmap)
{
	unsigned long size = pages_per_view() << PAGE_SHIFT;
	unsigned long start = isv_base + dom->id * (pages_spanned() << PAGE_SHIFT);
	int err = apply_to_page_range(&init_mm, start, size, map_page, bitmap);

	flush_tlb_kernel_range(start, start + size);
	perspective_invalidate_view(dom, PERSPECTIVE_INV_ALL_ISV);
	free_bitmap(dom->isv);
	dom->isv = bitmap;
	return err;
}

static int parse(const struct perspective_isv_blob *blob, size_t size, struct page **bitmap)
{
	unsigned long i, start, end = 0;
	int err;

	if (size < sizeof(*blob) ||
	    memcmp(blob->magic, PERSPECTIVE_ISV_MAGIC, sizeof(blob->magic)))
		return -EINVAL;
	if (WITH_LOADED && le32_to_cpu(blob->version) == PERSPECTIVE_ISV_VERSION_PARTS) {
		/* Parts are checked where they are taken. */
		if (size < struct_size(blob, ranges, le32_to_cpu(blob->nr_ranges)))
			return -EINVAL;
	} else if (le32_to_cpu(blob->version) != PERSPECTIVE_ISV_VERSION ||
		   size != struct_size(blob, ranges, le32_to_cpu(blob->nr_ranges))) {
		return -EINVAL;
	}
	if (memcmp(blob->build_id, build_id, sizeof(build_id)))
		return -ENOEXEC;

	for (i = 0; i < le32_to_cpu(blob->nr_ranges); i++) {
		start = le32_to_cpu(blob->ranges[i].start);
		if (start < end)
			return -ERANGE;
		end = le32_to_cpu(blob->ranges[i].end);
		if (end <= start || end > _etext - _stext)
			return -ERANGE;
		err = set_range(bitmap, start, end);
		if (err)
			return err;
	}
	return 0;
}

static bool is_subset(struct page **bitmap, struct page **of)
{
	unsigned long i;

	for (i = 0; i < pages_per_view(); i++) {
		if (bitmap[i] && !bitmap_subset(page_address(bitmap[i]),
						page_address(page_of(of, i)), BITS_PER_ISV_PAGE))
			return false;
	}
	return true;
}

/* In place, so that it cannot fail. */
static void remove_denied(struct page **bitmap)
{
	unsigned long i, *bits;

	for (i = 0; bitmap && denied && i < pages_per_view(); i++) {
		if (bitmap[i] && denied[i]) {
			bits = page_address(bitmap[i]);
			bitmap_andnot(bits, bits, page_address(denied[i]), BITS_PER_ISV_PAGE);
		}
	}
}

/* Replace the domain's ISV. On any error the old one stays in force. */
int perspective_isv_load(struct perspective_domain *dom, const void *data, size_t size,
			 bool may_widen)
{
	struct page **bitmap = alloc_bitmap();
	int err = bitmap ? parse(data, size, bitmap) : -ENOMEM;

	remove_denied(bitmap);
	if (!err && !may_widen && !is_subset(bitmap, dom->isv))
		err = -EPERM;
	if (WITH_LOADED && !err)
		err = perspective_loaded_trust(dom, data, size, may_widen);
	if (!err)
		return install(dom, bitmap);
	free_bitmap(bitmap);
	return err;
}

/* Replace the deny list. What a view has lost to it comes back only with its next load. */
int perspective_deny_load(const void *data, size_t size)
{
	struct page **bitmap = alloc_bitmap();
	int err = bitmap ? parse(data, size, bitmap) : -ENOMEM;
	struct perspective_domain *dom;
	unsigned long id = 0;

	if (WITH_LOADED && !err)
		err = perspective_loaded_deny(data, size);
	if (!err) {
		swap(denied, bitmap);
		rcu_read_lock();
		while ((dom = perspective_domain_next(&id))) {
			remove_denied(dom->isv);
			perspective_invalidate_view(dom, PERSPECTIVE_INV_ALL_ISV);
		}
		rcu_read_unlock();
	}
	free_bitmap(bitmap);
	return err;
}

/* A line for each stretch of denied text in an ISV page: where it starts, and its bytes. */
void perspective_deny_show(struct seq_file *m)
{
	unsigned long i, start, end;

	for (i = 0; denied && i < pages_per_view(); i++) {
		for_each_set_bitrange(start, end, page_address(page_of(denied, i)),
				      BITS_PER_ISV_PAGE)
			seq_printf(m, "%pS %lu\n", _stext + i * BITS_PER_ISV_PAGE + start,
				   end - start);
	}
	if (WITH_LOADED)
		perspective_loaded_deny_show(m);
}

/* How much text the view trusts. */
unsigned long perspective_isv_bytes(struct perspective_domain *dom)
{
	unsigned long i, bytes = WITH_LOADED ? perspective_loaded_bytes(dom) : 0;

	for (i = 0; dom->isv && i < pages_per_view(); i++) {
		if (dom->isv[i])
			bytes += bitmap_weight(page_address(dom->isv[i]), BITS_PER_ISV_PAGE);
	}
	return bytes;
}

/* A new domain trusts no code. */
int perspective_isv_create(struct perspective_domain *dom)
{
	return install(dom, NULL) ?: WITH_LOADED ? perspective_loaded_create(dom) : 0;
}

void perspective_isv_destroy(struct perspective_domain *dom)
{
	if (WITH_LOADED)
		perspective_loaded_destroy(dom);
	if (dom->isv)
		install(dom, NULL);
}

int __init perspective_isv_init(void)
{
	unsigned long size = PERSPECTIVE_NR_VIEWS * pages_spanned() << PAGE_SHIFT;
	unsigned long past_window = VMALLOC_START + BIT_ULL(PERSPECTIVE_WINDOW_SHIFT);
	struct vm_struct *area;

	/*
	 * VM_IOREMAP keeps /proc/kcore out of the parts that are not mapped yet. An area
	 * that spans module space would use up the DSVMT's window of vmalloc space.
	 */
	if (WITH_LOADED)
		area = __get_vm_area_caller(size, VM_IOREMAP, past_window, VMALLOC_END,
					    perspective_isv_init);
	else
		area = get_vm_area(size, VM_IOREMAP);
	if (!area)
		return -ENOMEM;
	isv_base = (unsigned long)area->addr;
	return build_id_parse_buf(__start_notes, build_id, __stop_notes - __start_notes);
}
