// SPDX-License-Identifier: BSD-3-Clause
// A shared library, or a module. test_programs.py looks for each of these system calls.
#include <sys/syscall.h>
#include <unistd.h>

long used(void) { return syscall(SYS_mincore); }

long unused(void) { return syscall(SYS_swapoff); }
