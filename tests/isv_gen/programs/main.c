// SPDX-License-Identifier: BSD-3-Clause
// Never run. test_programs.py looks for each of these system calls.
#include <sys/klog.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

long used(void);

__attribute__((noinline)) static long own_wrapper(long number) {
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    return number;
}

static long by_pointer(void) { return klogctl(0, NULL, 0); }

long (*volatile pointer)(void) = by_pointer;

int main(int argc, char **argv) {
    (void)argv;
    sendfile(0, 0, NULL, 0);
    syscall(argc > 1 ? SYS_kcmp : SYS_membarrier);
    own_wrapper(SYS_getcpu);
    own_wrapper(SYS_ioprio_get);
#ifdef NUMBER_FROM_INPUT
    syscall(argv[0][0]);
#endif
#ifdef WITH_LIBRARY
    used();
#endif
    return (int)pointer();
}
