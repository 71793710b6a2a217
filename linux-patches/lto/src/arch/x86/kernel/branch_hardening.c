// SPDX-License-Identifier: GPL-2.0-only
/*
 * The boot option harden=, which takes any of "retpolines", "returns" and "lvi".
 *
 * Linux rewrites each indirect branch and each return as it boots. Choosing their
 * sequences then lets one kernel serve every combination, with the same layout.
 */
#include <linux/init.h>
#include <linux/kobject.h>
#include <linux/static_call.h>
#include <linux/string.h>
#include <asm/branch_hardening.h>
#include <asm/cpufeature.h>
#include <asm/nospec-branch.h>
#include <asm/text-patching.h>
#include <asm/unaligned.h>

#include "hardened_thunks.h"

#define TRAMPOLINE_SIZE	8	/* of a static call */

enum { RETPOLINES, RETURNS, LVI };
static const char * const names[] __initconst = { "retpolines", "returns", "lvi" };

struct sequence {
	const char *name;
	void *code;
	unsigned int sites;
};

static struct sequence branches, returns;
static char requested[64] __initdata;

static int __init parse_harden(char *value)
{
	strscpy(requested, value ?: "", sizeof(requested));
	return 0;
}
early_param("harden", parse_harden);

static unsigned long __init requested_set(void)
{
	char *rest = requested, *word;
	unsigned long set = 0;

	while (rest && *rest) {
		int which;

		word = strsep(&rest, ",");
		which = match_string(names, ARRAY_SIZE(names), word);
		/* Running on without the defence that was asked for would be worse. */
		if (which < 0)
			panic("harden=%s: want retpolines, returns or lvi\n", word);
		set |= BIT(which);
	}
	return set;
}

/* A tail call to an empty static call is a return. Those emptied by now have a bare one. */
static void __init rewrite_empty_static_calls(void)
{
	struct static_call_site *site;
	u8 *trampoline;

	for (site = __start_static_call_sites; site < __stop_static_call_sites; site++) {
		unsigned long flagged = (unsigned long)offset_to_ptr(&site->key);
		struct static_call_key *key = (void *)(flagged & ~STATIC_CALL_SITE_FLAGS);

		if ((flagged & STATIC_CALL_SITE_TAIL) && !key->func)
			arch_static_call_transform(offset_to_ptr(&site->addr), NULL, NULL, true);
	}
	for (trampoline = __static_call_text_start; trampoline < __static_call_text_end;
	     trampoline += TRAMPOLINE_SIZE) {
		if (*trampoline == RET_INSN_OPCODE)
			arch_static_call_transform(NULL, trampoline, NULL, true);
	}
}

void __init select_branch_hardening(void)
{
	unsigned long set = requested_set();
	bool lvi = set & BIT(LVI);

	if (set & BIT(RETPOLINES))
		branches = lvi ? (struct sequence){ "fenced retpoline", fenced_retpoline_array } :
				 (struct sequence){ "retpoline", retpoline_array };
	else if (lvi)
		branches = (struct sequence){ "fence", fenced_jump_array };

	if (set & BIT(RETURNS))
		returns = lvi ? (struct sequence){ "fenced retpoline", fenced_return_retpoline } :
				(struct sequence){ "retpoline", return_retpoline };
	else if (lvi)
		returns = (struct sequence){ "fence", fenced_return };

	/* Code that is made at run time goes by these. */
	if (branches.code)
		setup_force_cpu_cap(X86_FEATURE_RETPOLINE);
	if (branches.code == fenced_jump_array)
		setup_force_cpu_cap(X86_FEATURE_RETPOLINE_LFENCE);
	if (returns.code) {
		setup_force_cpu_cap(X86_FEATURE_RETHUNK);
		x86_return_thunk = returns.code;
		rewrite_empty_static_calls();
	}
}

/* @insn is a call, a jump or a conditional jump, so it ends in its displacement. */
static void redirect(struct insn *insn, void *target, u8 *bytes)
{
	memcpy(bytes, insn->kaddr, insn->length);
	put_unaligned_le32((u8 *)target - (insn->kaddr + insn->length), bytes + insn->length - 4);
}

bool harden_indirect_branch(struct insn *insn, int reg, u8 *bytes)
{
	if (!branches.code)
		return false;
	redirect(insn, branches.code + reg * RETPOLINE_THUNK_SIZE, bytes);
	branches.sites++;
	return true;
}

bool harden_return(struct insn *insn, u8 *bytes)
{
	/*
	 * pop %rsi; lfence; jmp *%rsi. Only the compiler's returns have a prefix, and so
	 * the room for this. Those in assembly could not spare the register either.
	 */
	static const u8 pop_and_jump[] = { 0x5e, 0x0f, 0xae, 0xe8, 0xff, 0xe6 };

	if (!returns.code)
		return false;
	if (returns.code == fenced_return && insn->length == sizeof(pop_and_jump))
		memcpy(bytes, pop_and_jump, sizeof(pop_and_jump));
	else
		redirect(insn, returns.code, bytes);
	returns.sites++;
	return true;
}

static ssize_t branch_hardening_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "indirect branches: %s at %u sites\nreturns: %s at %u sites\n",
			  branches.sites ? branches.name : "none", branches.sites,
			  returns.sites ? returns.name : "none", returns.sites);
}

static struct kobj_attribute status = __ATTR_RO(branch_hardening);

static int __init branch_hardening_init(void)
{
	return sysfs_create_file(kernel_kobj, &status.attr);
}
late_initcall(branch_hardening_init);
