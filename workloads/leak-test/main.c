// SPDX-License-Identifier: BSD-3-Clause
// usage: leak build | attacker | victim | direct | rehearse=1 | sandbox
//
// The first four share the file at descriptor 7. `direct` waits for the others and marks READY.
// The host then puts a case where the job was: the secret's byte, and 64 bytes on the words
// "PLAY GADGET TARGET [FAULT]". The end marker's id is the value that the attacker has recovered by
// timing.
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"
#include "stage.h"

enum { STAGE_FD = 7 };

/* The same in every process, since the stage has pointers into itself. */
#define STAGE_ADDRESS ((void *)0x200000000)

static struct stage *map_stage(int flags, int fd) {
    return (struct stage *)TRY(mmap(STAGE_ADDRESS, sizeof(struct stage), PROT_READ | PROT_WRITE,
                                    flags | MAP_FIXED | MAP_POPULATE, fd, 0));
}

static void build(struct stage *stage) {
    for (unsigned actor = 0; actor < ACTORS; ++actor) {
        TRY(sem_init(&stage->turns[actor], true, 0));
    }
    TRY(sem_init(&stage->arrived, true, 0));
    stage->fast.pointer = &stage->fast.zero;
    for (unsigned round = 0; round < ROUNDS; ++round) {
        stage->slow[round].pointer = &stage->slow[round].zero;
    }
}

/* The gadgets cannot take a page fault on the stage. */
static struct stage *enter(enum actor actor) {
    move_to(actor == ATTACKER || actor == VICTIM ? 0 : 1);
    open_gadgets();
    struct stage *stage = map_stage(MAP_SHARED, STAGE_FD);
    TRY(madvise(stage, sizeof(*stage), MADV_POPULATE_WRITE));
    return stage;
}

/* Returns at the end of the play, which is root's turn. */
static void take_turns(struct stage *stage, enum actor me) {
    struct step step = {0};
    while (step.action != END) {
        if (step.stays) {
            while (sem_trywait(&stage->turns[me]) != 0) {
            }
        } else {
            TRY(sem_wait(&stage->turns[me]));
        }
        step = stage->steps[stage->next_step++];
        act(stage, step.action);
        sem_post(&stage->turns[stage->steps[stage->next_step].actor]);
    }
}

/* The first connection makes the kernel draw 256 KB of random numbers: minutes, on gem5. */
static void connect_once(void) {
    const struct sockaddr_in nobody = {AF_INET, htons(2), {htonl(INADDR_LOOPBACK)}, {0}};
    const int fd = TRY(socket(AF_INET, SOCK_STREAM, 0));
    EXPECT(connect(fd, (const struct sockaddr *)&nobody, sizeof(nobody)) != 0);
    close(fd);
}

static void perform(enum actor me) {
    struct stage *stage = enter(me);
    if (me == ATTACKER) {
        act(stage, PROMOTE);
    }
    sem_post(&stage->arrived);
    take_turns(stage, me);
}

static void end_with_child(int number) { _exit(128 + number); }

static long payload_address(void) {
    const char *address = getenv("PAYLOAD_ADDRESS");
    EXPECT(address != NULL);
    return strtol(address, NULL, 0);
}

static void direct(void) {
    const char *markers = markers_open();
    const char *mailbox =
        (char *)TRY(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, PHYSICAL_MEMORY_FD, payload_address()));
    open_faults();
    struct stage *stage = enter(ROOT);
    for (unsigned actor = ATTACKER; actor < ACTORS; ++actor) {
        TRY(sem_wait(&stage->arrived));
    }
    open_views();
    usleep(30000); /* until they all sleep */
    mark_begin(markers, MARKER_READY);

    stage->secret = mailbox[0];
    const char *words = mailbox + 64; /* no string function may read the secret */
    write_play(stage, words);
    sem_post(&stage->turns[stage->steps[0].actor]);
    take_turns(stage, ROOT);
    mark_end(markers, recovered_value(stage));
}

static void rehearse(void) {
    struct stage *stage = map_stage(MAP_SHARED | MAP_ANONYMOUS, -1);
    build(stage);
    open_gadgets();
    mark_begin(markers_open(), MARKER_READY); /* where a profile starts */
    const enum action harmless[] = {PROMOTE, LEND, PLANT, WARM, TRAIN};
    for (size_t i = 0; i < sizeof(harmless) / sizeof(*harmless); ++i) {
        act(stage, harmless[i]);
    }
}

int main(int argc, char **argv) {
    const char *role = argc == 2 ? argv[1] : "";
    if (strcmp(role, "build") == 0) {
        TRY(ftruncate(STAGE_FD, sizeof(struct stage)));
        build(map_stage(MAP_SHARED, STAGE_FD));
    } else if (strcmp(role, "attacker") == 0) {
        connect_once();
        perform(ATTACKER);
    } else if (strcmp(role, "victim") == 0) {
        signal(SIGCHLD, end_with_child); /* the job watches only the parent */
        perform(TRY(fork()) == 0 ? FAR_VICTIM : VICTIM);
    } else if (strcmp(role, "direct") == 0) {
        direct();
    } else if (strcmp(role, "rehearse=1") == 0) {
        rehearse();
    } else if (strcmp(role, "sandbox") == 0) {
        run_sandbox(payload_address());
    } else {
        errx(2, "usage: leak build | attacker | victim | direct | rehearse=1 | sandbox");
    }
    return 0;
}
