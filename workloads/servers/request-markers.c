// SPDX-License-Identifier: BSD-3-Clause
// Preloaded into ab and memcslap. It counts finished requests, and marks the region MARK_REGION
// around the MARK_REQUESTS that follow the first MARK_WARM_UP. MARK_CALL says which call ends one:
// `close` for ab, or `memcached_set` or `memcached_get`.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "marker.h"
#include "ticks.h"

static const char *markers;
static const char *counted_call;
static unsigned long region, warm_up, requests;
static atomic_ulong finished;
static bool connected;

static int (*next_set)(void *, const char *, size_t, const char *, size_t, time_t, uint32_t);
static char *(*next_get)(void *, const char *, size_t, size_t *, uint32_t *, int *);

static const char *setting(const char *name) {
    const char *value = getenv(name);
    EXPECT(value != NULL);
    return value;
}

__attribute__((constructor)) static void configure(void) {
    counted_call = setting("MARK_CALL");
    region = strtoul(setting("MARK_REGION"), NULL, 10);
    warm_up = strtoul(setting("MARK_WARM_UP"), NULL, 10);
    requests = strtoul(setting("MARK_REQUESTS"), NULL, 10);
    next_set = dlsym(RTLD_NEXT, "memcached_set");
    next_get = dlsym(RTLD_NEXT, "memcached_get");
    markers = markers_open();
}

static void get_ready(void) {
    wait_for_tick_phase();
    mark_begin(markers, MARKER_READY);
}

static void count(const char *call) {
    if (!connected || strcmp(call, counted_call) != 0) {
        return;
    }
    static pthread_once_t first_request = PTHREAD_ONCE_INIT;
    pthread_once(&first_request, get_ready);
    const unsigned long number = ++finished;
    if (number == warm_up) {
        mark_begin(markers, region);
    } else if (number == warm_up + requests) {
        mark_end(markers, region);
        mark_begin(markers, MARKER_UNTIMED);
    }
}

int connect(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len) {
    connected = true;
    return (int)syscall(SYS_connect, fd, addr.__sockaddr__, len);
}

int close(int fd) {
    const int result = (int)syscall(SYS_close, fd);
    count("close");
    return result;
}

int memcached_set(void *client, const char *key, size_t key_size, const char *value, size_t size,
                  time_t expiry, uint32_t flags) {
    const int result = next_set(client, key, key_size, value, size, expiry, flags);
    count("memcached_set");
    return result;
}

char *memcached_get(void *client, const char *key, size_t key_size, size_t *size, uint32_t *flags,
                    int *status) {
    char *value = next_get(client, key, key_size, size, flags, status);
    count("memcached_get");
    return value;
}

/* Each thread of memcslap seeds itself from std::chrono::system_clock::now(). Every scheme must get
 * the same seeds, whatever the time is. No two threads may share one: they would ask for the same
 * keys in step, and find them cached for as long as they stayed together. */
long stopped_clock(void) __asm__("_ZNSt6chrono3_V212system_clock3nowEv");
long stopped_clock(void) {
    static atomic_ulong threads;
    static _Thread_local unsigned long seed;
    if (seed == 0) {
        seed = warm_up + requests + threads++;
    }
    return (long)seed;
}
