// SPDX-License-Identifier: BSD-3-Clause
// Reads /late only in its second run, which is the timed one, and prints the sum of its bytes.
// Then it prints the cycles of a chain of 80,000 multiplications.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <x86intrin.h>

#include "check.h"

int main(void) {
    enum { ROUNDS = 10000 };
    if (open("/tmp/warm", O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0) {
        return 0;
    }
    unsigned char bytes[4096];
    EXPECT(read(TRY(open("/late", O_RDONLY)), bytes, sizeof(bytes)) == sizeof(bytes));
    unsigned long sum = 0;
    for (size_t i = 0; i < sizeof(bytes); ++i) {
        sum += bytes[i];
    }
    const unsigned long long start = __rdtsc();
    unsigned long product = 3;
    for (int round = 0; round < ROUNDS; ++round) {
        __asm__ volatile(".rept 8; imul %0, %0; .endr" : "+r"(product));
    }
    printf("%lu %llu\n", sum, __rdtsc() - start);
    return 0;
}
