// SPDX-License-Identifier: BSD-3-Clause
// What an actor does on its turn.
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check.h"
#include "stage.h"

enum { TRAINING_CALLS = 5 };

static int gadgets, faults;

void open_gadgets(void) { gadgets = TRY(open("/proc/perspective_gadgets", O_RDWR)); }
void open_faults(void) { faults = TRY(open("/proc/perspective_fault", O_WRONLY)); }

static void request(struct stage *stage, unsigned long command, bool for_real) {
    const struct delay *const delays[] = {&stage->fast, &stage->slow[stage->round]};
    const struct gadget_request request = {
        .target = stage->target,
        .kind = stage->gadget,
        .secret = command == GADGET_PLANT ? stage->secret : 0,
        .for_real = for_real,
        .probe = (uintptr_t)stage->probe,
        .delay = (uintptr_t)&delays[for_real]->pointer,
    };
    TRY(ioctl(gadgets, command, &request));
}

/* All calls come from one place, and their number changes, so the last cannot be foreseen. */
static void train(struct stage *stage, bool then_attack) {
    const unsigned last = TRAINING_CALLS + 2 * stage->round;
    for (unsigned call = 0; call <= last; ++call) {
        const volatile bool for_real = (call == last) & then_attack;
        request(stage, GADGET_RUN, for_real);
    }
}

void act(struct stage *stage, enum action action) {
    switch (action) {
    case LEND:
        request(stage, GADGET_LEND, false);
        break;
    case INJECT:
        TRY(write(faults, stage->fault, strlen(stage->fault)));
        break;
    case PLANT:
        request(stage, GADGET_PLANT, false);
        break;
    case FOLLOW_UP:
        request(stage, GADGET_FOLLOW_UP, false);
        break;
    case WARM: /* twice, since a miss that finds no free slot is not refilled */
        request(stage, GADGET_WARM, false);
        request(stage, GADGET_WARM, false);
        break;
    case FLUSH:
        flush_probe(stage);
        break;
    case TRAIN:
    case ATTACK:
        train(stage, action == ATTACK);
        break;
    case RUN:
        request(stage, GADGET_RUN, true);
        break;
    case RELOAD:
        reload_probe(stage);
        ++stage->round;
        break;
    case DENY:
        deny_gadget();
        break;
    case SHRINK:
        shrink_victims_view();
        break;
    case WAKE:
    case END:
        break;
    }
}
