// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ISV pages of module space. A view keeps the parts that it was given, and has the bits
 * of those whose text is loaded. Adding bits may fail, which leaves them out. Taking bits
 * away needs no memory, and is done on all cores before the text is freed.
 */
#include <linux/mutex.h>
#include <linux/perspective_loaded.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <asm/tlbflush.h>

#include "loaded.h"

struct text {
	struct list_head list;
	struct perspective_isv_name name;
	unsigned long start;	/* from LOADED_START */
	unsigned long size;
};

struct view {
	struct perspective_domain *dom;
	struct isv_parts *parts;
	struct page **bitmap;
};

static DEFINE_MUTEX(loaded_mutex);	/* guards all three */
static LIST_HEAD(texts);
static DEFINE_XARRAY(views);		/* by id: those that have parts */
static struct isv_parts *denied;

static void free_bitmap(struct page **bitmap)
{
	unsigned long i;

	for (i = 0; bitmap && i < LOADED_PAGES; i++) {
		if (bitmap[i])
			__free_page(bitmap[i]);
	}
	kvfree(bitmap);
}

/* Set or clear the bits of all the loaded text that @parts names. Clearing cannot fail. */
static int paint(struct page **bitmap, const struct isv_parts *parts, bool trusted)
{
	const struct perspective_isv_part *part;
	unsigned long i, start, end;
	struct text *text;

	list_for_each_entry(text, &texts, list) {
		part = isv_parts_find(parts, &text->name);
		for (i = 0; part && i < le32_to_cpu(part->nr_ranges); i++) {
			start = text->start + le32_to_cpu(part->ranges[i].start);
			end = text->start + min_t(u64, le32_to_cpu(part->ranges[i].end), text->size);
			if (!trusted)
				clear_range(bitmap, start, end);
			else if (set_range(bitmap, start, end))
				return -ENOMEM;
		}
	}
	return 0;
}

static struct page **make_bitmap(const struct isv_parts *parts)
{
	struct page **bitmap = kvcalloc(LOADED_PAGES, sizeof(*bitmap), GFP_PERSPECTIVE);

	if (!bitmap || paint(bitmap, parts, true)) {
		free_bitmap(bitmap);
		return NULL;
	}
	paint(bitmap, denied, false);
	return bitmap;
}

static int map_page(pte_t *pte, unsigned long addr, void *data)
{
	struct view *view = data;
	unsigned long index = (addr - loaded_isv_address(view->dom->id)) >> PAGE_SHIFT;

	set_pte_at(&init_mm, addr, pte, mk_pte(page_of(view->bitmap, index), PAGE_KERNEL_RO));
	return 0;
}

/* This can fail only the first time for a view id, when it makes the page tables. */
static int install(struct view *view, struct page **bitmap)
{
	unsigned long start = loaded_isv_address(view->dom->id), size = LOADED_PAGES << PAGE_SHIFT;
	int err;

	swap(view->bitmap, bitmap);
	err = apply_to_page_range(&init_mm, start, size, map_page, view);
	flush_tlb_kernel_range(start, start + size);
	perspective_invalidate_view(view->dom, PERSPECTIVE_INV_ALL_ISV);
	free_bitmap(bitmap);
	return err;
}

static void drop_view(struct perspective_domain *dom)
{
	struct view *view = xa_erase(&views, dom->id);

	if (!view)
		return;
	install(view, NULL);
	kvfree(view->parts);
	kfree(view);
}

/* On success, *@parts has been exchanged for the old ones. */
static int replace_parts(struct perspective_domain *dom, struct isv_parts **parts)
{
	struct view *view = xa_load(&views, dom->id);
	struct page **bitmap = make_bitmap(*parts);

	if (!bitmap)
		return -ENOMEM;
	if (!view) {
		view = kzalloc(sizeof(*view), GFP_PERSPECTIVE);
		if (!view || xa_insert(&views, dom->id, view, GFP_PERSPECTIVE)) {
			kfree(view);
			free_bitmap(bitmap);
			return -ENOMEM;
		}
		view->dom = dom;
	}
	swap(view->parts, *parts);
	return install(view, bitmap);
}

/* Give the domain the parts of @blob. On any error it keeps the old ones. */
int perspective_loaded_trust(struct perspective_domain *dom, const void *blob, size_t size,
			     bool may_widen)
{
	struct isv_parts *parts = isv_parts_of(blob, size);
	struct view *view;
	int err = 0;

	if (IS_ERR(parts))
		return PTR_ERR(parts);
	mutex_lock(&loaded_mutex);
	view = xa_load(&views, dom->id);
	if (!may_widen && !isv_parts_subset(parts, view ? view->parts : NULL))
		err = -EPERM;
	else if (parts)
		err = replace_parts(dom, &parts);
	else
		drop_view(dom);
	mutex_unlock(&loaded_mutex);
	kvfree(parts);
	return err;
}

int perspective_loaded_deny(const void *blob, size_t size)
{
	struct isv_parts *parts = isv_parts_of(blob, size);
	struct view *view;
	unsigned long id;

	if (IS_ERR(parts))
		return PTR_ERR(parts);
	mutex_lock(&loaded_mutex);
	swap(denied, parts);
	xa_for_each(&views, id, view) {
		paint(view->bitmap, denied, false);
		perspective_invalidate_view(view->dom, PERSPECTIVE_INV_ALL_ISV);
	}
	mutex_unlock(&loaded_mutex);
	kvfree(parts);
	return 0;
}

/* By its id, since the code need not be loaded. */
void perspective_loaded_deny_show(struct seq_file *m)
{
	const struct perspective_isv_part *part;
	u32 i, start;

	mutex_lock(&loaded_mutex);
	for_each_part(part, denied) {
		for (i = 0; i < le32_to_cpu(part->nr_ranges); i++) {
			start = le32_to_cpu(part->ranges[i].start);
			seq_printf(m, "%20phN+0x%x %u\n", part->name.id, start,
				   le32_to_cpu(part->ranges[i].end) - start);
		}
	}
	mutex_unlock(&loaded_mutex);
}

unsigned long perspective_loaded_bytes(struct perspective_domain *dom)
{
	unsigned long i, bytes = 0;
	struct view *view;

	mutex_lock(&loaded_mutex);
	view = xa_load(&views, dom->id);
	for (i = 0; view && i < LOADED_PAGES; i++) {
		if (view->bitmap[i])
			bytes += bitmap_weight(page_address(view->bitmap[i]), BITS_PER_ISV_PAGE);
	}
	mutex_unlock(&loaded_mutex);
	return bytes;
}

/* With zero pages mapped, the hardware can cache that a module is outside the view. */
int perspective_loaded_create(struct perspective_domain *dom)
{
	return install(&(struct view){ .dom = dom }, NULL);
}

void perspective_loaded_destroy(struct perspective_domain *dom)
{
	mutex_lock(&loaded_mutex);
	drop_view(dom);
	mutex_unlock(&loaded_mutex);
}

void perspective_text_loaded(const struct perspective_isv_name *name, const void *start,
			     size_t size)
{
	unsigned long id, offset = (unsigned long)start - LOADED_START;
	struct page **bitmap;
	struct text *text;
	struct view *view;

	/* It has no build id. */
	if (!memchr_inv(name->id, 0, sizeof(name->id)))
		return;
	if (offset >= LOADED_SIZE || size > LOADED_SIZE - offset) {
		pr_warn_once("perspective: code past %d MB of module space is in no view\n",
			     LOADED_SIZE / SZ_1M);
		return;
	}
	text = kmalloc(sizeof(*text), GFP_PERSPECTIVE);
	if (!text)
		return;
	*text = (struct text){ .name = *name, .start = offset, .size = size };

	mutex_lock(&loaded_mutex);
	list_add(&text->list, &texts);
	xa_for_each(&views, id, view) {
		bitmap = isv_parts_find(view->parts, name) ? make_bitmap(view->parts) : NULL;
		if (bitmap)
			install(view, bitmap);
	}
	mutex_unlock(&loaded_mutex);
}

static void forget(struct text *text)
{
	struct view *view;
	unsigned long id;

	xa_for_each(&views, id, view) {
		if (!isv_parts_find(view->parts, &text->name))
			continue;
		clear_range(view->bitmap, text->start, text->start + text->size);
		perspective_invalidate_view(view->dom, PERSPECTIVE_INV_ALL_ISV);
	}
	list_del(&text->list);
	kfree(text);
}

/* When this returns, no core trusts any text that starts in that memory. */
void perspective_text_freed(const void *start, size_t size)
{
	unsigned long offset = (unsigned long)start - LOADED_START;
	struct text *text, *next;

	mutex_lock(&loaded_mutex);
	list_for_each_entry_safe(text, next, &texts, list) {
		if (text->start - offset < size)
			forget(text);
	}
	mutex_unlock(&loaded_mutex);
}
