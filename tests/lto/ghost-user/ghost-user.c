// SPDX-License-Identifier: BSD-3-Clause
// Says what becomes of its ghost memory, or of ordinary memory on a kernel that has none.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "check.h"
#include "ghost.h"

enum { PAGE = 4096, PAGES = 600, SIZE = PAGES * PAGE, NOBODY = 65534, PHYSICAL_MEMORY_FD = 9 };

static const uint64_t Tag = 0x67686f7374212121;

static void say(const char *what, const char *outcome) {
    printf("@perspective seen %s %s\n", what, outcome);
    EXPECT(fflush(stdout) == 0);
}

static void say_whether(const char *what, long result) {
    say(what, result == -1 ? strerrorname_np(errno) : "ok");
}

static void *read_tag(void *memory) { return *(volatile uint64_t *)memory == Tag ? memory : NULL; }

static void in_child(const char *what, void *(*work)(void *), void *memory) {
    if (TRY(fork()) == 0) {
        _exit(work(memory) == NULL);
    }
    int status = 0;
    TRY(wait(&status));
    say(what, WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : status == 0 ? "ok" : "failed");
}

static uint64_t *filled(void) {
    uint64_t *memory = ghost_map_or_ordinary(SIZE);
    EXPECT(memory != NULL);
    for (size_t word = 0; word < SIZE / sizeof(*memory); word += PAGE / sizeof(*memory)) {
        EXPECT(memory[word] == 0);
        memory[word] = memory[word + 1] = memory[word + 2] = Tag;
    }
    return memory;
}

static void *exit_with_memory(void *unused) { return filled(); }

static void *read_after_unmapping(void *unused) {
    uint64_t *memory = filled();
    return ghost_unmap(memory, PAGE) == 0 ? read_tag(memory) : NULL;
}

static void *exceed_limit(void *unused) {
    const struct rlimit two_pages = {2UL * PAGE, 2UL * PAGE};
    TRY(setrlimit(RLIMIT_MEMLOCK, &two_pages));
    TRY(setuid(NOBODY));
    const int refused = ghost_map(3UL * PAGE) == NULL && errno == ENOMEM;
    return refused ? ghost_map(2UL * PAGE) : NULL;
}

/* /dev/mem reads through the direct map. */
static void count_frames(const char *what) {
    enum { FIRST = 1 << 20 };
    const uint64_t tags[] = {Tag, Tag, Tag};
    uint64_t start[3];
    unsigned frames = 0;
    ssize_t got = 0;
    for (off_t at = FIRST; at < (off_t)sysconf(_SC_PHYS_PAGES) * PAGE * 5 / 4; at += PAGE) {
        got = pread(PHYSICAL_MEMORY_FD, start, sizeof(start), at);
        frames += got == sizeof(start) && memcmp(start, tags, sizeof(tags)) == 0;
    }
    say(what, frames == 0 ? "none" : frames >= PAGES ? "all" : "some");
}

static void ask_kernel(uint64_t *memory) {
    int ends[2];
    uint64_t copy = 0;
    const struct iovec here = {&copy, sizeof(copy)};
    const struct iovec there = {memory, sizeof(copy)};
    TRY(pipe(ends));
    say_whether("write", write(ends[1], memory, sizeof(copy)));
    say_whether("process_vm_readv", process_vm_readv(getpid(), &here, 1, &there, 1, 0));
    const int fd = TRY(open("/proc/self/mem", O_RDONLY));
    lseek(fd, (off_t)memory, SEEK_SET);
    say_whether("proc-mem", read(fd, &copy, sizeof(copy)));
    count_frames("frames-in-use");
}

int main(void) {
    uint64_t *memory = filled();
    pthread_t thread;
    void *found = NULL;
    EXPECT(pthread_create(&thread, NULL, read_tag, memory) == 0);
    EXPECT(pthread_join(thread, &found) == 0);
    say("thread", found != NULL ? "ok" : "failed");
    in_child("child", read_tag, memory);
    ask_kernel(memory);

    if (ghost_unmap(memory, SIZE) != 0) {
        return 0;
    }
    in_child("exit", exit_with_memory, NULL);
    count_frames("frames-freed");
    in_child("unmapped", read_after_unmapping, NULL);
    in_child("limit", exceed_limit, NULL);
    say("address-reused", filled() == memory ? "ok" : "failed");
    say_whether("too-large", ghost_map(SIZE_MAX) == NULL ? -1 : 0);
    say_whether("not-ghost", ghost_unmap(&found, PAGE));
    return 0;
}
