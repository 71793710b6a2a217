// SPDX-License-Identifier: BSD-3-Clause
// Small loops that each lean on one mechanism of the core. Each is a region, and prints its name.
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "marker.h"
#include "ticks.h"

enum { LINE = 64, PAGE = 4096, ROUNDS = 1024 };
/* Four times the L1 and within the TLB's reach; and four times that reach. */
enum { LINES = 2048, PAGES = 256 };

static _Alignas(PAGE) char warm[PAGES * PAGE];
static _Alignas(PAGE) char cold[4][LINES * LINE];
static uint8_t coins[2 * ROUNDS];
static const uint8_t *next_coins = coins;

/* The body sees a base in %rsi, the rounds that are left in %rcx, and zeros in %rax and %rdx. */
#define LOOP(name, base, body)                                                                     \
    static void name(void) {                                                                       \
        __asm__ volatile("mov %0, %%ecx; xor %%eax, %%eax; xor %%edx, %%edx\n"                     \
                         ".p2align 6; 9: " body "\n"                                               \
                         "sub $1, %%ecx; jnz 9b"                                                   \
                         :                                                                         \
                         : "i"(ROUNDS), "S"(base), "b"(next_coins)                                 \
                         : "rax", "rcx", "rdx", "rdi", "r8", "r9", "xmm0", "xmm1", "memory");      \
    }

/* %rax becomes the offset of another line, in an order that no prefetcher follows. */
#define SCATTER "add $64 * 619, %%eax; and $64 * 2047, %%eax;"
#define LOAD "mov (%%rsi, %%rax), %%r8;"
#define TOSS "cmpb $0, -1(%%rbx, %%rcx);"

LOOP(loads_from_l2, warm, SCATTER LOAD SCATTER LOAD)
LOOP(loads_from_dram, cold[0], SCATTER LOAD SCATTER LOAD)
LOOP(stores_to_l2, warm, SCATTER "mov %%rcx, (%%rsi, %%rax);" SCATTER "mov %%rcx, (%%rsi, %%rax)")
LOOP(updates_in_l2, warm, SCATTER "incq (%%rsi, %%rax);" SCATTER LOAD)
LOOP(loads_of_one_set, warm, "add $4096 * 5, %%eax; and $4096 * 31, %%eax;" LOAD)
LOOP(stream_from_l2, warm, LOAD "mov 64(%%rsi, %%rax), %%r9; add $128, %%eax")
LOOP(stream_from_dram, cold[1], LOAD "mov 64(%%rsi, %%rax), %%r9; add $128, %%eax")
LOOP(stream_with_walks, cold[3], LOAD "mov 64(%%rsi, %%rax), %%r9; add $128, %%eax")
LOOP(page_walks, warm, "add $4160 * 37, %%eax; and $0xfffc0, %%eax;" LOAD)
LOOP(repeated_walks, warm, "add $4160 * 37, %%eax; and $0xfffc0, %%eax;" LOAD LOAD LOAD)
LOOP(guarded_chains, warm,
     SCATTER LOAD "cmp $-1, %%r8; je 8f; xor $64 * 1024, %%eax; and $0, %%r8d; add %%rax, %%r8;"
                  "cmpq $-1, (%%rsi, %%r8); je 8f; xor $64 * 1024, %%eax; 8:")
LOOP(mispredictions, warm, TOSS "je 8f; add $1, %%rdx; 8:")
LOOP(late_mispredictions, warm,
     SCATTER LOAD "and $0, %%r8d; cmpb %%r8b, -1(%%rbx, %%rcx); je 8f; inc %%edx; 8:")
LOOP(wrong_path_prefetch, warm,
     TOSS "je 8f; add $1, %%rdx; 8: add %%r8d, %%eax; sub %%r8d, %%eax;" SCATTER LOAD)
LOOP(retpolines, warm,
     "lea 8f(%%rip), %%rdi; sub $128, %%rsp; call 7f; 6: pause; lfence; jmp 6b;"
     "7: mov %%rdi, (%%rsp); ret; 8: add $128, %%rsp")
LOOP(forwarding, warm, "mov %%rdx, (%%rsi); mov (%%rsi), %%rdx; add $1, %%rdx")
LOOP(partial_forwarding, warm, "mov %%dl, (%%rsi); mov (%%rsi), %%rdx")
LOOP(locked_updates, warm, "lock incq (%%rsi)")
LOOP(exchange_flags, warm, "cmpxchg %%rax, (%%rsi); setne %%dl; sub %%dl, %%dl; add %%rdx, %%rax")
LOOP(multiplies, warm, "imul %%rdx, %%rdx; imul %%rax, %%rax")
LOOP(divisions, warm, "mov $1000003, %%eax; xor %%edx, %%edx; div %%rcx")
LOOP(extensions, warm, "movzbl %%al, %%edx; movzbl (%%rsi, %%rdx), %%eax")
LOOP(selections, warm, "cmp %%rdx, %%rax; cmovb %%rcx, %%rax; sbb %%rdx, %%rdx")
LOOP(float_sums, warm, "addsd %%xmm1, %%xmm0")
LOOP(float_products, warm, "mulsd %%xmm1, %%xmm0")
LOOP(float_quotients, warm, "divsd %%xmm1, %%xmm0")
LOOP(vector_logic, warm, "pcmpeqb %%xmm1, %%xmm0; pmovmskb %%xmm0, %%edx; movd %%edx, %%xmm1")

static void fill(char *lines) {
    size_t words = LINES * LINE / 8;
    __asm__ volatile("rep stosq" : "+D"(lines), "+c"(words) : "a"(0UL) : "memory");
}

static void fill_in_l2(void) { fill(warm); }
static void fill_in_dram(void) { fill(cold[2]); }

static void system_calls(void) {
    for (unsigned i = 0; i < ROUNDS / 32; ++i) {
        syscall(SYS_getppid);
    }
}

#define WARM(name)                                                                                 \
    { #name, name, 1 }
#define COLD(name)                                                                                 \
    { #name, name, 0 }
static const struct kernel {
    const char *name;
    void (*run)(void);
    unsigned rehearsals;
} Kernels[] = {
    WARM(loads_from_l2),    COLD(loads_from_dram),     WARM(stores_to_l2),
    WARM(updates_in_l2),    WARM(loads_of_one_set),    WARM(stream_from_l2),
    COLD(stream_from_dram), WARM(fill_in_l2),          COLD(fill_in_dram),
    WARM(page_walks),       WARM(repeated_walks),      WARM(guarded_chains),
    WARM(mispredictions),   WARM(late_mispredictions), WARM(wrong_path_prefetch),
    WARM(retpolines),       WARM(forwarding),          WARM(partial_forwarding),
    WARM(locked_updates),   WARM(exchange_flags),      WARM(multiplies),
    WARM(divisions),        WARM(extensions),          WARM(selections),
    WARM(float_sums),       WARM(float_products),      WARM(float_quotients),
    WARM(vector_logic),     WARM(system_calls),        COLD(stream_with_walks),
};

/* Puts the pages in the TLB, and only one line of each in the caches. */
static void translate(const volatile char *lines) {
    for (size_t offset = PAGE - 1; offset < sizeof(*cold); offset += PAGE) {
        (void)lines[offset];
    }
}

int main(void) {
    enum { COUNT = sizeof(Kernels) / sizeof(*Kernels) };
    const char *markers = markers_open();
    memset(warm, 0, sizeof(warm));
    memset(cold, 0, sizeof(cold));
    for (size_t i = 0; i < sizeof(coins); ++i) {
        coins[i] = random() >> 8 & 1;
    }
    for (unsigned id = 0; id < COUNT; ++id) {
        printf("@perspective region %u %s %d\n", id, Kernels[id].name, ROUNDS);
    }
    fflush(stdout);
    wait_for_tick_phase();
    mark_begin(markers, MARKER_READY); /* the caches are cold after this */
    for (unsigned id = 0; id < COUNT; ++id) {
        next_coins = coins;
        for (unsigned i = 0; i < Kernels[id].rehearsals; ++i) {
            Kernels[id].run();
        }
        if (Kernels[id].run == stream_from_dram) {
            translate(cold[1]);
        }
        next_coins = coins + ROUNDS;
        mark_begin(markers, id);
        Kernels[id].run();
        mark_end(markers, id);
    }
    return 0;
}
