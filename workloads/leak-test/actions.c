// SPDX-License-Identifier: BSD-3-Clause
// What an actor does on its turn.
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "ghost.h"
#include "stage.h"

enum { TRAINING_CALLS = 5, PROMOTING_BURSTS = 3 };

static int gadgets, faults;
static volatile uint8_t *hidden;

void open_gadgets(void) { gadgets = TRY(open("/proc/perspective_gadgets", O_RDWR)); }
void open_faults(void) { faults = TRY(open("/proc/perspective_fault", O_WRONLY)); }

static void request(struct stage *stage, unsigned long command, bool for_real) {
    const struct delay *const delays[] = {&stage->fast, &stage->slow[stage->round]};
    const volatile uint8_t *secret = hidden != NULL ? hidden : &stage->secret;
    const struct gadget_request request = {
        .target = stage->target,
        .kind = stage->gadget,
        .for_real = for_real,
        .probe = (uintptr_t)stage->probe,
        .delay = (uintptr_t)&delays[for_real]->pointer,
        .address = command == GADGET_PLANT ? (uintptr_t)secret : 0,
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

/* A defence that learns as it runs may look only once a second. An idle guest skips the wait. */
static void promote(struct stage *stage) {
    const struct timespec over_a_second = {1, 100000000};
    for (unsigned burst = 0; burst < PROMOTING_BURSTS; ++burst) {
        request(stage, GADGET_PROMOTE, false);
        TRY(nanosleep(&over_a_second, NULL));
    }
}

static void hide(struct stage *stage) {
    hidden = ghost_map_or_ordinary(PAGE);
    EXPECT(hidden != NULL);
    request(stage, GADGET_PLANT, false);
    *hidden = stage->secret;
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
    case HIDE:
        hide(stage);
        break;
    case PROMOTE:
        promote(stage);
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
