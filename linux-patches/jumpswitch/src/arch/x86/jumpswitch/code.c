// SPDX-License-Identifier: GPL-2.0-only
/* The machine code of sites, stubs and blocks. It is made in a buffer, and patch.c installs it. */
#include <linux/cache.h>
#include <linux/sort.h>
#include <linux/string.h>
#include <asm/text-patching.h>
#include <asm/unaligned.h>

#include "internal.h"

#define REX_W		0x48
#define CMP_IMM32	0x81
#define CMP_MODRM	0xf8
#define PUSH_IMM32	0x68
#define JNZ8		0x75
#define ESCAPE		0x0f
#define JZ32		0x84
#define JA32		0x87

#define NO_TARGET	S32_MAX

struct writer {
	u8 *buffer;
	const u8 *at;	/* where the code will run */
	size_t size;
	u8 reg;
};

static void put_byte(struct writer *w, u8 byte)
{
	w->buffer[w->size++] = byte;
}

static void put_word(struct writer *w, s32 word)
{
	put_unaligned(word, (s32 *)(w->buffer + w->size));
	w->size += sizeof(word);
}

static void put_branch(struct writer *w, u8 opcode, const void *to)
{
	put_byte(w, opcode);
	put_word(w, (const u8 *)to - (w->at + w->size + sizeof(s32)));
}

static void put_jcc(struct writer *w, u8 opcode, const void *to)
{
	put_byte(w, ESCAPE);
	put_branch(w, opcode, to);
}

static void put_cmp(struct writer *w, s32 address)
{
	put_byte(w, REX_W | w->reg >> 3);
	put_byte(w, CMP_IMM32);
	put_byte(w, CMP_MODRM | (w->reg & 7));
	put_word(w, address);
}

static void put_guarded_jump(struct writer *w, const struct target *target)
{
	put_cmp(w, target->address);
	put_jcc(w, JZ32, target_code(target));
}

/* A jump leaves no return address that could tell the learner its source. */
void __init jumpswitch_stub_code(const struct site *site, const u8 *at, u8 *out)
{
	struct writer w = { .buffer = out, .at = at };

	put_byte(&w, PUSH_IMM32);
	put_word(&w, site - jumpswitch_sites);
	put_branch(&w, JMP32_INSN_OPCODE, jumpswitch_learners[site->reg]);
}

static void put_chain(struct writer *w, const struct target *targets, int count, const void *miss)
{
	while (count--)
		put_guarded_jump(w, targets++);
	put_branch(w, JMP32_INSN_OPCODE, miss);
}

/* The index that leaves about as many calls on one side as on the other. */
static int weighted_middle(const struct target *targets, int count)
{
	u64 all = 0, so_far = 0;
	int i;

	for (i = 0; i < count; i++)
		all += targets[i].calls;
	for (i = 0; i < count - 1; i++) {
		so_far += targets[i].calls;
		if (2 * so_far >= all)
			break;
	}
	return i;
}

/* The targets are in the order of their addresses. */
static void put_tree(struct writer *w, const struct target *targets, int count, const void *miss)
{
	const int root = weighted_middle(targets, count);
	struct writer to_higher;

	if (count <= 1) {
		put_chain(w, targets, count, miss);
		return;
	}
	put_guarded_jump(w, &targets[root]);
	to_higher = *w;
	put_jcc(w, JA32, miss);
	put_tree(w, targets, root, miss);
	if (root + 1 < count) {
		put_jcc(&to_higher, JA32, w->at + w->size);
		put_tree(w, targets + root + 1, count - root - 1, miss);
	}
}

static int by_address(const void *a, const void *b)
{
	return ((const struct target *)a)->address - ((const struct target *)b)->address;
}

/* An outline block, or a search tree if there are too many targets for one. Gives its size. */
size_t jumpswitch_block_code(const struct site *site, const u8 *at, const void *miss, u8 *out)
{
	struct writer w = { .buffer = out, .at = at, .reg = site->reg };
	const int others = site->nr_targets - 1;
	struct target sorted[SEARCH_TARGETS];

	if (site->nr_targets <= OUTLINE_TARGETS) {
		put_chain(&w, site->targets + 1, others, miss);
	} else {
		memcpy(sorted, site->targets + 1, others * sizeof(*sorted));
		sort(sorted, others, sizeof(*sorted), by_address, NULL);
		put_tree(&w, sorted, others, miss);
	}
	return w.size;
}

/* As in assembler/site.s. The jmp never moves, since calls that are under way return to it. */
size_t jumpswitch_site_code(const struct site *site, const void *slow, u8 *out)
{
	struct writer w = { .buffer = out, .at = site->code, .reg = site->reg };
	const void *likely = site->nr_targets ? target_code(site->targets) : slow;

	put_cmp(&w, site->nr_targets ? site->targets->address : NO_TARGET);
	if (site->is_jump) {
		put_jcc(&w, JZ32, likely);
		put_branch(&w, JMP32_INSN_OPCODE, slow);
	} else {
		put_byte(&w, JNZ8);
		put_byte(&w, CALL_INSN_SIZE + JMP8_INSN_SIZE);
		put_branch(&w, CALL_INSN_OPCODE, likely);
		put_byte(&w, JMP8_INSN_OPCODE);
		put_byte(&w, CALL_INSN_SIZE);
		put_branch(&w, CALL_INSN_OPCODE, slow);
	}
	return w.size;
}
