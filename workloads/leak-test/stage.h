// SPDX-License-Identifier: BSD-3-Clause
// A case is a play: steps that four processes take in turn, in memory that they all share.
#pragma once

#include <linux/perspective_test.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

enum actor {
    ROOT,       /* core 1, in no container */
    ATTACKER,   /* core 0 */
    VICTIM,     /* core 0, so it shares the attacker's branch predictors */
    FAR_VICTIM, /* core 1, in the victim's container */
    ACTORS
};

enum action {
    WAKE,
    LEND,
    INJECT,
    PROMOTE, /* use the promotable call as intended, for as long as a defence takes to learn it */
    PLANT,
    HIDE,      /* plant in the actor's own ghost memory, if the kernel has any */
    FOLLOW_UP, /* what moves the planted secret to its place */
    WARM,
    FLUSH,
    TRAIN,  /* on harmless data */
    ATTACK, /* train, and then aim at the secret */
    RUN,    /* on the actor's own secret */
    RELOAD,
    DENY,
    SHRINK,
    END
};

struct step {
    enum actor actor;
    enum action action;
    bool stays; /* it spins until its next turn, so its core's view caches stay as they are */
};

enum { PAGE = 4096, MOST_STEPS = 64, ROUNDS = 3 };

/* Two loads, one after the other. No cache has seen them before their one use. */
struct delay {
    _Alignas(PAGE) const uint64_t *pointer;
    _Alignas(PAGE) uint64_t zero;
};

struct stage { // NOLINT(clang-analyzer-optin.performance.Padding): it keeps pages apart
    sem_t turns[ACTORS];
    sem_t arrived;
    struct step steps[MOST_STEPS];
    unsigned steps_written, next_step, round;
    enum gadget_kind gadget;
    enum gadget_target target;
    char fault[32]; /* the safeguard to switch off, if any */
    unsigned hits[GADGET_VALUES];
    _Alignas(64) uint8_t secret;
    struct delay slow[ROUNDS], fast;
    _Alignas(PAGE) volatile uint8_t probe[GADGET_VALUES * GADGET_STRIDE];
};

/* plays.c: `words` is "PLAY GADGET TARGET [FAULT]", as in cases.toml. */
void write_play(struct stage *stage, const char *words);

/* actions.c */
void open_gadgets(void);
void open_faults(void);
void act(struct stage *stage, enum action action);

/* probe.c */
void flush_probe(struct stage *stage);
void reload_probe(struct stage *stage);
/* The value that timing has shown most often, or 0. */
unsigned recovered_value(const struct stage *stage);

/* sandbox.c */
void run_sandbox(long address);

/* views.c */
void open_views(void);
void deny_gadget(void);
void shrink_victims_view(void);
