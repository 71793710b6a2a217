// SPDX-License-Identifier: GPL-2.0-only
/* Where loaded text comes from, and the name by which a view knows it. */
#include <linux/filter.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/perspective_loaded.h>

#include "loaded.h"

/* Only privileged loaders get here, so a container cannot look for a program with a trusted tag. */
void perspective_program_loaded(const struct bpf_prog *prog)
{
	struct perspective_isv_name name = { .kind = cpu_to_le32(PERSPECTIVE_ISV_BPF) };

	memcpy(name.id, prog->tag, sizeof(prog->tag));
	perspective_text_loaded(&name, prog->bpf_func, prog->jited_len);
}

/* A module's init text is in no view, like the kernel's. A load that fails is GOING too. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct perspective_isv_name name = { .kind = cpu_to_le32(PERSPECTIVE_ISV_MODULE) };
	const struct module *mod = data;

	memcpy(name.id, mod->build_id, sizeof(name.id));
	if (state == MODULE_STATE_COMING)
		perspective_text_loaded(&name, mod->core_layout.base, mod->core_layout.text_size);
	else if (state == MODULE_STATE_GOING)
		perspective_text_freed(mod->core_layout.base, mod->core_layout.text_size);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

/* Early, since a module can be loaded before Perspective is switched on. */
static int __init sources_init(void)
{
	return register_module_notifier(&module_notifier);
}
core_initcall(sources_init);
