// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests.h"

enum { FILTERS = 17, FIRST_DENIED = 1000 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

/* It refuses a call that has `denied` at that offset of seccomp_data. */
static void add_filter(unsigned offset, unsigned denied) {
    struct sock_filter program[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __X32_SYSCALL_BIT, 0, 1),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, denied, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | EDOM),
        RETURN(SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof(program) / sizeof(*program), program};
    TRY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

void test_unfiltered(const struct run *run) {
    const long parent = syscall(SYS_getppid, 0);
    for (unsigned long sample = 0; sample < run->samples; ++sample) {
        mark_begin(run->markers, run->id);
        const long found = syscall(SYS_getppid, 0);
        mark_end(run->markers, run->id);
        EXPECT(found == parent);
    }
}

/* In a child, since a filter cannot be taken off. */
static void test_filters(const struct run *run, unsigned offset, long number_to_refuse) {
    const pid_t child = TRY(fork());
    if (child == 0) {
        TRY(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
        for (unsigned filter = 0; filter < FILTERS; ++filter) {
            add_filter(offset, FIRST_DENIED + filter);
        }
        test_unfiltered(run);
        EXPECT(syscall(number_to_refuse, FIRST_DENIED) == -1 && errno == EDOM);
        _exit(0);
    }
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void test_number_filters(const struct run *run) {
    test_filters(run, offsetof(struct seccomp_data, nr), FIRST_DENIED);
}

void test_argument_filters(const struct run *run) {
    test_filters(run, offsetof(struct seccomp_data, args), SYS_getppid);
}
