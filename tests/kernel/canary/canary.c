// SPDX-License-Identifier: BSD-3-Clause
// usage: canary NUMBER    Plants tags that name this container and the kind of memory, says
// "planted", and waits. The tags are made at run time, so no file or command line has them.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

/* KINDS in test_ownership.py has the same order. */
enum kind {
    ANONYMOUS,
    PAGE_CACHE,
    PIPE,
    STACK,
    ACCOUNTED,
    UNACCOUNTED,
    SOCKET,
    EPOLL,
    BULK,
    FREED
};
enum { PAGE = 4096, COPIES = 21, SPARSE_PAGES = 4000, PIPE_PAGES = 256, FREED_PIPES = 8 };

static uint64_t container;

/* Also a page-aligned user address, with room for an index below the container's byte. */
static uint64_t tag(enum kind kind) { return 0x6bc5ULL << 32 | (container << 4 | kind) << 24; }

static uint64_t *tagged_pages(enum kind kind, size_t pages, int flags, int fd) {
    uint64_t *memory = (uint64_t *)TRY(mmap(NULL, pages * PAGE, PROT_WRITE, flags, fd, 0));
    for (size_t page = 0; page < pages; ++page) {
        memory[page * PAGE / sizeof(*memory) + 100] = tag(kind);
    }
    return memory;
}

static void *return_at_once(void *unused) { return unused; }

/* A system call's arguments lie on the kernel stack while it waits. */
static void *wait_with_tag(void *unused) {
    syscall(SYS_pause, 0, 0, 0, 0, 0, tag(STACK));
    return unused;
}

static void plant_objects(int queue, int epoll, size_t index) {
    int ends[2];
    pthread_t thread = 0;
    TRY(pipe(ends));
    TRY(write(ends[1], &(uint64_t){tag(PIPE)}, sizeof(uint64_t)));
    TRY(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    TRY(write(ends[1], &(uint64_t){tag(SOCKET)}, sizeof(uint64_t)));
    TRY(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.data.u64 = tag(EPOLL)}));
    TRY(msgsnd(queue, (uint64_t[]){1, tag(ACCOUNTED)}, sizeof(uint64_t), 0));
    TRY(eventfd_write(TRY(eventfd(0, 0)), tag(UNACCOUNTED)));
    /* The maple tree of mappings takes its nodes in bulk, and keeps each one's last address. */
    TRY(syscall(SYS_mmap, tag(BULK) + 2 * index * PAGE, PAGE, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    EXPECT(pthread_create(&thread, NULL, wait_with_tag, NULL) == 0);
}

/* Pipe buffers, since the kernel reuses those without zeroing them. */
static void free_tagged_pages(void) {
    const uint64_t *page = tagged_pages(FREED, 1, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    int ends[FREED_PIPES][2];
    for (size_t i = 0; i < FREED_PIPES; ++i) {
        TRY(pipe(ends[i]));
        TRY(fcntl(ends[i][1], F_SETPIPE_SZ, PIPE_PAGES * PAGE));
        for (size_t written = 0; written < PIPE_PAGES; ++written) {
            TRY(write(ends[i][1], page, PAGE));
        }
    }
    for (size_t i = 0; i < FREED_PIPES; ++i) {
        close(ends[i][0]);
        close(ends[i][1]);
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    container = strtoul(argv[1], NULL, 10);

    const int queue = TRY(msgget(IPC_PRIVATE, 0600));
    const int epoll = TRY(epoll_create1(0));
    for (size_t index = 0; index < COPIES; ++index) {
        plant_objects(queue, epoll, index);
    }
    const int file = TRY(open("file", O_RDWR | O_CREAT, 0600));
    TRY(ftruncate(file, (off_t)COPIES * PAGE));
    tagged_pages(PAGE_CACHE, COPIES, MAP_SHARED, file);
    /* With holes between them, for compaction to move them into. */
    char *sparse = (char *)tagged_pages(ANONYMOUS, SPARSE_PAGES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (size_t page = 0; page < SPARSE_PAGES; page += 2) {
        TRY(madvise(sparse + page * PAGE, PAGE, MADV_DONTNEED));
    }

    /* For the next container to recycle: freed pages, and a stack in fork's cache. */
    free_tagged_pages();
    pthread_t thread = 0;
    EXPECT(pthread_create(&thread, NULL, return_at_once, NULL) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);

    poll(NULL, 0, 50);
    TRY(dprintf(STDOUT_FILENO, "planted\n"));
    pause();
    return 0;
}
