// SPDX-License-Identifier: BSD-3-Clause
// A program or a module that makes the system call CALL. test_modules.py builds it many ways.
#include <dlfcn.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CALL
#define CALL SYS_getpid
#endif

int main(void) {
#ifdef LOOKS_UP_A_USER
    getpwnam("nobody");
#endif
#ifdef OPENS
    dlopen(OPENS, RTLD_NOW);
#endif
    return (int)syscall(CALL);
}
