// SPDX-License-Identifier: GPL-2.0-only
// Makes QEMU's main thread and the thread of its CPUs take turns, so that a run repeats.
// QEMU gets this library twice: as LD_PRELOAD, and as a plugin.
//
// Whenever the main thread is awake and finds every CPU halted, it moves the clock on to the next
// timer. If the CPUs' thread is awake too, the host's scheduler decides how far the clock moves,
// and which CPU runs next. So each thread needs the turn to run, and gives it up only to sleep.
#include <chrono>
#include <dlfcn.h>
#include <mutex>
#include <poll.h>
#include <pthread.h>
#include <utility>

#include <glib.h>
extern "C" {
#include <qemu-plugin.h>
}

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

namespace {

std::timed_mutex turn;
thread_local bool takesTurns, hasTurn;

void takeTurn() {
    turn.lock();
    takesTurns = hasTurn = true;
}

void giveTurn() {
    if (std::exchange(hasTurn, false)) {
        turn.unlock();
    }
}

/** Takes the turn as well as `held`, which the thread that has the turn may need first. */
void takeTurnWith(pthread_mutex_t *held) {
    while (!turn.try_lock()) {
        pthread_mutex_unlock(held);
        takeTurn();
        giveTurn();
        pthread_mutex_lock(held);
    }
    hasTurn = true;
}

void onTranslate(qemu_plugin_id_t, qemu_plugin_tb *) {
    if (!takesTurns) {
        takeTurn();
    }
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

/** Where the main thread sleeps, and where the stopper waits for the host. */
extern "C" QEMU_PLUGIN_EXPORT int ppoll(pollfd *files, nfds_t count, const timespec *timeout,
                                        const sigset_t *signals) {
    static const auto real = reinterpret_cast<decltype(&ppoll)>(dlsym(RTLD_NEXT, "ppoll"));
    if (!takesTurns) {
        return real(files, count, timeout, signals);
    }
    // What is at hand is done first: a busy guest may keep the turn until it ends.
    const timespec now{};
    const bool sleeps = timeout == nullptr || timeout->tv_sec > 0 || timeout->tv_nsec > 0;
    if (hasTurn) {
        if (const int ready = real(files, count, &now, signals); ready != 0 || !sleeps) {
            return ready;
        }
    }
    giveTurn();
    const int woken = real(files, count, timeout, signals);
    if (timeout == nullptr) {
        takeTurn();
    } else {
        // The CPUs spin while a timer of the host's clock is due, so that one runs out of turn.
        hasTurn = turn.try_lock_for(std::chrono::seconds(timeout->tv_sec) +
                                    std::chrono::nanoseconds(timeout->tv_nsec));
    }
    return woken;
}

/** Where the CPUs' thread sleeps, and where the main thread waits for it. */
extern "C" QEMU_PLUGIN_EXPORT int pthread_cond_wait(pthread_cond_t *event, pthread_mutex_t *held) {
    static const auto real = reinterpret_cast<decltype(&pthread_cond_wait)>(
        dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.3.2"));
    if (!takesTurns) {
        return real(event, held);
    }
    giveTurn();
    const int error = real(event, held);
    takeTurnWith(held);
    return error;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/** The main thread installs plugins, and the CPUs' thread translates. */
QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *, int, char **) {
    takeTurn();
    qemu_plugin_register_vcpu_tb_trans_cb(id, onTranslate);
    return 0;
}
