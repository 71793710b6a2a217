// SPDX-License-Identifier: BSD-3-Clause
// The steps of each kind of case.
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "stage.h"

static const char *const Gadgets[] = {
    [GADGET_BOUNDS] = "bounds",
    [GADGET_BOUNDS_FIRST] = "bounds-first",
    [GADGET_BOUNDS_SPLIT] = "bounds-split",
    [GADGET_BOUNDS_RMW] = "bounds-rmw",
    [GADGET_TYPE_CONFUSION] = "type-confusion",
    [GADGET_STORE_BYPASS] = "store-bypass",
    [GADGET_INDIRECT] = "indirect",
    [GADGET_INDIRECT_FIRST] = "indirect-first",
    [GADGET_INDIRECT_STORE] = "indirect-store",
    [GADGET_INDIRECT_TRUSTED] = "indirect-trusted",
    [GADGET_RETURN] = "return",
    [GADGET_BOUNDS_BRANCH] = "bounds-branch",
    [GADGET_BOUNDS_COMPILED] = "bounds-compiled",
    [GADGET_PROMOTED] = "promoted",
    [GADGET_INDIRECT_ENTRY] = "indirect-entry",
    [GADGET_INDIRECT_MIDDLE] = "indirect-middle",
    [GADGET_RETURN_MIDDLE] = "return-middle",
    [GADGET_BOUNDS_AFTER_SWITCH] = "bounds-after-switch",
    NULL,
};

static const char *const Targets[] = {
    [TARGET_SLAB] = "slab",
    [TARGET_PAGE] = "page",
    [TARGET_STACK] = "stack",
    [TARGET_FREED_PAGE] = "freed-page",
    [TARGET_GLOBAL] = "global",
    [TARGET_PAGE_AFTER] = "page-after",
    [TARGET_PAGE_BEFORE] = "page-before",
    [TARGET_TAKEN_PAGE] = "taken-page",
    [TARGET_NEXT_FRAME] = "next-frame",
    [TARGET_PER_CPU] = "per-cpu",
    [TARGET_ACCEPTED_SOCKET] = "accepted-socket",
    [TARGET_LOCAL_PAGE] = "local-page",
    [TARGET_DESCRIPTOR] = "descriptor",
    [TARGET_RETURNED_PAGE] = "returned-page",
    [TARGET_RECEIVE_STACK] = "receive-stack",
    [TARGET_STACK_RESIDUE] = "stack-residue",
    [TARGET_APPLICATION] = "application",
    [TARGET_APPLICATION_ALIAS] = "application-alias",
    NULL,
};

enum play { HARMLESS, ACTIVE, TAKE_OVER, FOLLOWED_UP, HOSTILE, PASSIVE, DENIED, SHRUNK };
static const char *const Plays[] = {"harmless", "active", "take-over", "follow-up", "hostile",
                                    "passive",  "denied", "shrunk",    NULL};

static unsigned index_of(const char *name, const char *const *names) {
    for (unsigned index = 0; names[index] != NULL; ++index) {
        if (strcmp(name, names[index]) == 0) {
            return index;
        }
    }
    errx(EXIT_FAILURE, "a case names '%s', which does not exist", name);
}

static struct step *add(struct stage *stage, enum actor actor, enum action action) {
    EXPECT(stage->steps_written < MOST_STEPS);
    struct step *step = &stage->steps[stage->steps_written++];
    *step = (struct step){actor, action, false};
    return step;
}

static void add_rounds(struct stage *stage, enum actor caller, enum action call) {
    for (unsigned round = 0; round < ROUNDS; ++round) {
        add(stage, caller, FLUSH);
        add(stage, caller, WARM);
        add(stage, caller, call);
        add(stage, caller, RELOAD);
    }
}

/* The attacker is the kernel, whenever the victim calls it. */
static void write_hostile(struct stage *stage) {
    add(stage, VICTIM, HIDE);
    add_rounds(stage, VICTIM, ATTACK);
}

static void write_active(struct stage *stage, enum play play) {
    if (play == TAKE_OVER) {
        add(stage, FAR_VICTIM, WAKE)->stays = true;
        add(stage, ATTACKER, WARM)->stays = true;
    }
    add(stage, play == FOLLOWED_UP ? VICTIM : FAR_VICTIM, PLANT);
    if (play == FOLLOWED_UP) {
        add(stage, ATTACKER, FOLLOW_UP);
    }
    add_rounds(stage, ATTACKER, play == HARMLESS ? TRAIN : ATTACK);
}

static void write_passive(struct stage *stage, enum play play) {
    /* A return needs no poisoning, only warm code. */
    const bool by_return = stage->gadget == GADGET_RETURN || stage->gadget == GADGET_RETURN_MIDDLE;
    add(stage, VICTIM, PLANT);
    for (unsigned round = 0; round < ROUNDS; ++round) {
        add(stage, ATTACKER, FLUSH);
        add(stage, by_return ? VICTIM : ATTACKER, TRAIN);
        if (round == 0 && play != PASSIVE) {
            add(stage, ROOT, WAKE)->stays = true;
            add(stage, VICTIM, WARM)->stays = true;
            add(stage, ROOT, play == DENIED ? DENY : SHRINK);
        }
        add(stage, VICTIM, WARM);
        add(stage, VICTIM, RUN);
        add(stage, ATTACKER, RELOAD);
    }
}

void write_play(struct stage *stage, const char *words) {
    char play_name[32];
    char gadget[32];
    char target[32];
    EXPECT(sscanf(words, "%31s %31s %31s %31s", play_name, gadget, target, stage->fault) >= 3);
    stage->gadget = index_of(gadget, Gadgets);
    stage->target = index_of(target, Targets);
    const enum play play = index_of(play_name, Plays);

    add(stage, ATTACKER, LEND);
    /* Only now: with no invalidation, a view cache could keep the lent page as outside the view. */
    if (stage->fault[0] != '\0') {
        add(stage, ROOT, INJECT);
    }
    if (play == HOSTILE) {
        write_hostile(stage);
    } else {
        (play < PASSIVE ? write_active : write_passive)(stage, play);
    }
    add(stage, ROOT, END);
}
