// SPDX-License-Identifier: GPL-2.0-only
/*
 * The "perspective" cgroup v2 controller. A domain is a cgroup that opted in, with
 * its descendants. Its tasks pin its css, and so the domain.
 */
#include <linux/capability.h>
#include <linux/cgroup.h>
#include <linux/memblock.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <uapi/linux/perspective.h>

#include "../../kernel/cgroup/cgroup-internal.h"
#include "internal.h"

struct perspective_cgroup {
	struct cgroup_subsys_state css;
	struct perspective_domain *domain;
	bool opted_in;		/* and so owns the domain, rather than inherits it */
};

/* Serialises changes to views, and reads of them. */
static DEFINE_MUTEX(view_mutex);

static const char *const dsv_mode_names[NR_DSV_MODES] = {
	[DSV_OWNED] = "owned",
	[DSV_EMPTY] = "empty",
	[DSV_FULL] = "full",
};

static struct perspective_cgroup *from_css(struct cgroup_subsys_state *css)
{
	return container_of(css, struct perspective_cgroup, css);
}

static struct perspective_domain *domain_of(struct cgroup_subsys_state *css)
{
	/* Pairs with the release in opt_in(). */
	return smp_load_acquire(&from_css(css)->domain);
}

static struct cgroup_subsys_state *perspective_css_alloc(struct cgroup_subsys_state *parent)
{
	struct perspective_cgroup *pcg = kzalloc(sizeof(*pcg), GFP_PERSPECTIVE);

	if (!pcg)
		return ERR_PTR(-ENOMEM);
	pcg->domain = parent ? domain_of(parent) : NULL;
	return &pcg->css;
}

static void perspective_css_free(struct cgroup_subsys_state *css)
{
	struct perspective_cgroup *pcg = from_css(css);

	if (pcg->opted_in)
		perspective_domain_destroy(pcg->domain);
	kfree(pcg);
}

/*
 * A task cannot leave its domain. Its stack, page tables and memory would stay in
 * the old DSV while it filled them with the data of its new home.
 */
static int may_enter(struct task_struct *task, struct cgroup_subsys_state *css)
{
	struct perspective_domain *dom = task->perspective_domain;

	return dom && dom != domain_of(css) && !perspective_fault(MAY_LEAVE) ? -EPERM : 0;
}

static void enter(struct task_struct *task, struct cgroup_subsys_state *css)
{
	WRITE_ONCE(task->perspective_domain, task->flags & PF_KTHREAD ? NULL : domain_of(css));
}

static int perspective_can_attach(struct cgroup_taskset *tset)
{
	struct cgroup_subsys_state *css;
	struct task_struct *task;

	cgroup_taskset_for_each(task, css, tset) {
		if (may_enter(task, css))
			return -EPERM;
	}
	return 0;
}

static void perspective_attach(struct cgroup_taskset *tset)
{
	struct cgroup_subsys_state *css;
	struct task_struct *task;

	if (!perspective_enabled())
		return;
	cgroup_taskset_for_each(task, css, tset)
		enter(task, css);
	perspective_reload_views();
}

static int perspective_can_fork(struct task_struct *child, struct css_set *cset)
{
	return may_enter(current, cset->subsys[perspective_cgrp_id]);
}

static void perspective_fork(struct task_struct *child)
{
	rcu_read_lock();
	enter(child, task_css(child, perspective_cgrp_id));
	rcu_read_unlock();
}

static bool opened_by_root(struct kernfs_open_file *of)
{
	return file_ns_capable(of->file, &init_user_ns, CAP_SYS_ADMIN);
}

static u64 enable_read(struct cgroup_subsys_state *css, struct cftype *cft)
{
	return !!domain_of(css);
}

static int opt_in(struct cgroup_subsys_state *css)
{
	struct perspective_domain *dom;

	if (domain_of(css))
		return -EEXIST;
	if (cgroup_is_populated(css->cgroup) || css_has_online_children(&css->cgroup->self))
		return -EBUSY;

	dom = perspective_domain_create();
	if (IS_ERR(dom))
		return PTR_ERR(dom);
	from_css(css)->opted_in = true;
	/* Readers of the other files hold no lock that orders them with us. */
	smp_store_release(&from_css(css)->domain, dom);
	return 0;
}

static ssize_t enable_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	struct cgroup_subsys_state *css;
	struct cgroup *cgrp;
	int err;

	if (!perspective_enabled())
		return -EOPNOTSUPP;
	if (!opened_by_root(of))
		return -EPERM;
	if (!sysfs_streq(buf, "1"))
		return -EINVAL;

	cgrp = cgroup_kn_lock_live(of->kn, false);
	if (!cgrp)
		return -ENODEV;
	/* The controller may have been switched off while we waited for the lock. */
	css = rcu_dereference_protected(cgrp->subsys[perspective_cgrp_id], true);
	err = css && !css_is_dying(css) ? opt_in(css) : -ENODEV;
	cgroup_kn_unlock(of->kn);
	return err ?: size;
}

static ssize_t isv_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	struct perspective_domain *dom = domain_of(of_css(of));
	int err;

	if (!dom)
		return -ENODEV;
	mutex_lock(&view_mutex);
	err = perspective_isv_load(dom, buf, size, opened_by_root(of));
	mutex_unlock(&view_mutex);
	return err ?: size;
}

static int deny_show(struct seq_file *m, void *v)
{
	if (!opened_by_root(m->private))
		return -EPERM;
	mutex_lock(&view_mutex);
	perspective_deny_show(m);
	mutex_unlock(&view_mutex);
	return 0;
}

static ssize_t deny_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	int err;

	if (!perspective_enabled())
		return -EOPNOTSUPP;
	if (!opened_by_root(of))
		return -EPERM;
	mutex_lock(&view_mutex);
	err = perspective_deny_load(buf, size);
	mutex_unlock(&view_mutex);
	return err ?: size;
}

static int dsv_show(struct seq_file *m, void *v)
{
	struct perspective_domain *dom = domain_of(seq_css(m));

	if (!dom)
		return -ENODEV;
	seq_printf(m, "%s\n", dsv_mode_names[READ_ONCE(dom->dsv_mode)]);
	return 0;
}

static ssize_t dsv_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	struct perspective_domain *dom = domain_of(of_css(of));
	int mode = sysfs_match_string(dsv_mode_names, buf);

	if (!dom)
		return -ENODEV;
	if (!opened_by_root(of))
		return -EPERM;
	if (mode < 0)
		return mode;
	mutex_lock(&view_mutex);
	perspective_domain_set_dsv_mode(dom, mode);
	mutex_unlock(&view_mutex);
	return size;
}

static int stat_show(struct seq_file *m, void *v)
{
	struct perspective_domain *dom = domain_of(seq_css(m));
	struct perspective_counters sum = {}, *counters;
	struct perspective_slab_usage slab;
	int cpu;

	if (!dom)
		return -ENODEV;
	for_each_possible_cpu(cpu) {
		counters = per_cpu_ptr(dom->counters, cpu);
		sum.pages_granted += READ_ONCE(counters->pages_granted);
		sum.pages_zeroed += READ_ONCE(counters->pages_zeroed);
		sum.invalidations += READ_ONCE(counters->invalidations);
	}
	slab = perspective_slab_usage(dom);

	seq_printf(m, "view_id %u\n", dom->id);
	mutex_lock(&view_mutex);
	seq_printf(m, "isv_bytes %lu\n", perspective_isv_bytes(dom));
	mutex_unlock(&view_mutex);
	seq_printf(m, "dsv_pages %u\n", bitmap_weight(dom->dsv.frames, max_pfn));
	seq_printf(m, "pages_granted %lu\n", sum.pages_granted);
	seq_printf(m, "pages_zeroed %lu\n", sum.pages_zeroed);
	seq_printf(m, "invalidations %lu\n", sum.invalidations);
	seq_printf(m, "slab_pages %lu\n", slab.pages);
	seq_printf(m, "slab_pages_reassigned %lu\n", slab.reassigned_pages);
	if (IS_ENABLED(CONFIG_SLUB_STATS))
		seq_printf(m, "slab_frees %lu\n", slab.frees);
	return 0;
}

/* Where the hardware finds this domain's tables: for checkers that read memory. */
static int registers_show(struct seq_file *m, void *v)
{
	struct perspective_domain *dom = domain_of(seq_css(m));
	int window;

	if (!dom)
		return -ENODEV;
	if (!opened_by_root(m->private))
		return -EPERM;
	seq_printf(m, "view %#llx\n", READ_ONCE(dom->view) & ~PERSPECTIVE_VIEW_HAS_LOCAL);
	seq_printf(m, "text_size %#lx\n", perspective_text_size());
	seq_printf(m, "isv_base %#lx\n", perspective_isv_base());
	for (window = 0; window < PERSPECTIVE_WINDOWS; window++)
		seq_printf(m, "window%d %#lx\n", window, dsvmt_window_base(window));
	return 0;
}

static struct cftype perspective_files[] = {
	{
		.name = "enable",
		.flags = CFTYPE_NOT_ON_ROOT,
		.read_u64 = enable_read,
		.write = enable_write,
	}, {
		.name = "isv",
		.flags = CFTYPE_NOT_ON_ROOT | CFTYPE_NS_DELEGATABLE,
		.max_write_len = PERSPECTIVE_ISV_MAX_BYTES,
		.write = isv_write,
	}, {
		.name = "deny",
		.flags = CFTYPE_ONLY_ON_ROOT,
		.max_write_len = PERSPECTIVE_ISV_MAX_BYTES,
		.seq_show = deny_show,
		.write = deny_write,
	}, {
		.name = "dsv",
		.flags = CFTYPE_NOT_ON_ROOT,
		.seq_show = dsv_show,
		.write = dsv_write,
	}, {
		.name = "stat",
		.flags = CFTYPE_NOT_ON_ROOT,
		.seq_show = stat_show,
	}, {
		.name = "registers",
		.flags = CFTYPE_NOT_ON_ROOT,
		.seq_show = registers_show,
	},
	{ }
};

struct cgroup_subsys perspective_cgrp_subsys = {
	.css_alloc	= perspective_css_alloc,
	.css_free	= perspective_css_free,
	.can_attach	= perspective_can_attach,
	.attach		= perspective_attach,
	.can_fork	= perspective_can_fork,
	.fork		= perspective_fork,
	.dfl_cftypes	= perspective_files,
	.threaded	= true,
};
