// SPDX-License-Identifier: BSD-3-Clause
// usage: neighbours CASE    Run by root among the cgroups, with the domains c1 and c2 made.
// A task of each takes turns, so that the first allocates a page in which the second then stores
// its tag. Both stay alive when this ends. The tags are those of canary.c.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

enum { FIRST = 1, SECOND = 2 };
enum { PAGE = 4096, HUGE_PAGE = 2 << 20, PAGES = 96, SWAP_RUN = 3, NOBODY = 65534 };
enum { TIME_LIMIT_SECONDS = 20 };

/* So that large folios can fill the memory there to its ends. */
#define ALIGNED_ADDRESS ((void *)0x200000000)

static const char LogPath[] = "/mnt/log";

static uint64_t self;
static int my_turn, other_turn;
static int shared_pipe[2];
static pid_t *pids;
static char *memory; /* private and untouched, at the same address in both */

static uint64_t tag(void) { return 0x6bc5ULL << 32 | self << 28; }

static void pass_turn(void) { TRY(write(other_turn, "", 1)); }

static void await_turn(void) { EXPECT(read(my_turn, &(char){0}, 1) == 1); }

/* Both go through the same steps, and the first is ahead at each. */
static void next_step(void) {
    pass_turn();
    await_turn();
}

static void put(const char *file, const char *text) {
    char path[64];
    EXPECT(snprintf(path, sizeof(path), "c%d/%s", (int)self, file) > 0);
    const int fd = TRY(open(path, O_WRONLY));
    /* memory.reclaim fails when it has taken all that there is. */
    EXPECT(write(fd, text, strlen(text)) > 0 || strcmp(file, "memory.reclaim") == 0);
    close(fd);
}

static volatile uint64_t *word_of(size_t page) { return (uint64_t *)(memory + page * PAGE); }

static void tag_memory(void) {
    for (size_t page = 0; page < PAGES; ++page) {
        *word_of(page) = tag();
    }
}

/* Their pages alternate in swap, so the first reads ahead into the second's. */
static void in_swap(void) {
    tag_memory();
    for (size_t page = 0; page < PAGES; page += SWAP_RUN) {
        TRY(madvise(memory + page * PAGE, (size_t)SWAP_RUN * PAGE, MADV_PAGEOUT));
        next_step();
    }
    usleep(50000);
    put("memory.reclaim", "1M");
    next_step();
    for (size_t page = 0; page < PAGES; ++page) {
        EXPECT(*word_of(page) == tag());
    }
}

/* Each reservation adds a surplus page to the pool, and a fault takes the one added last. */
static void in_huge_pages(void) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB;
    if (self == FIRST) {
        next_step();
    }
    memory = (char *)TRY(mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0));
    if (self == SECOND) {
        next_step();
        tag_memory();
    }
}

/* As a debugger does. */
static void in_address_space(void) {
    if (self == SECOND) {
        tag_memory();
        return;
    }
    for (size_t page = 0; page < PAGES; ++page) {
        const struct iovec from = {"", 1};
        const struct iovec to = {memory + page * PAGE, 1};
        TRY(process_vm_writev(pids[SECOND], &from, 1, &to, 1, 0));
    }
}

static void append_tag(int fd) { TRY(write(fd, &(uint64_t){tag()}, sizeof(uint64_t))); }

static void in_pipe(void) { append_tag(shared_pipe[1]); }

/* An emptied pipe keeps a page for its next writer. */
static void in_emptied_pipe(void) {
    in_pipe();
    if (self == FIRST) {
        TRY(read(shared_pipe[0], &(uint64_t){0}, sizeof(uint64_t)));
    }
}

/* Root has made the file, and lets others write it but not read it. */
static void in_log(void) {
    TRY(setuid(NOBODY));
    append_tag(TRY(open(LogPath, O_WRONLY | O_APPEND)));
}

static const struct {
    const char *name;
    void (*run)(void);
} Cases[] = {
    {"swap", in_swap}, {"huge-pages", in_huge_pages},     {"address-space", in_address_space},
    {"pipe", in_pipe}, {"emptied-pipe", in_emptied_pipe}, {"log", in_log},
};

/* Join, then fork: a task's address space belongs to the domain that forked it. */
static void start(void (*run)(void), int done) {
    if (TRY(fork()) != 0) {
        return;
    }
    put("cgroup.procs", "0");
    if (TRY(fork()) != 0) {
        _exit(0);
    }
    pids[self] = getpid();
    TRY(write(done, "", 1));
    await_turn();
    run();
    pass_turn();
    TRY(write(done, "", 1));
    close(done);
    pause();
}

static void await_both(int done) {
    EXPECT(read(done, &(char){0}, 1) == 1 && read(done, &(char){0}, 1) == 1);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    void (*run)(void) = NULL;
    for (size_t i = 0; i < sizeof(Cases) / sizeof(*Cases); ++i) {
        if (strcmp(argv[1], Cases[i].name) == 0) {
            run = Cases[i].run;
        }
    }
    EXPECT(run != NULL);

    const int both = PROT_READ | PROT_WRITE;
    pids = (pid_t *)TRY(mmap(NULL, PAGE, both, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    memory = (char *)TRY(mmap(ALIGNED_ADDRESS, (size_t)PAGES * PAGE, both,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    TRY(fchmod(TRY(creat(LogPath, 0)), 0622));
    int turns[SECOND + 1][2];
    int done[2];
    TRY(pipe(turns[FIRST]));
    TRY(pipe(turns[SECOND]));
    TRY(pipe(shared_pipe));
    TRY(pipe(done));
    for (self = FIRST; self <= SECOND; ++self) {
        my_turn = turns[self][0];
        other_turn = turns[FIRST + SECOND - self][1];
        start(run, done[1]);
    }
    close(done[1]);
    alarm(TIME_LIMIT_SECONDS); /* if one fails, the other waits for ever */
    await_both(done[0]);
    TRY(write(turns[FIRST][1], "", 1));
    await_both(done[0]);
    return 0;
}
