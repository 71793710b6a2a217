// Enough of a kernel to resolve names in.

#define INLINED inline __attribute__((always_inline))

const char linux_banner[128] = "Linux version 5.10.3-tiny (a test)";
volatile long table[64];

// A function of its own, and also a part of sys_limit.
INLINED long do_limit(long index);
extern long do_limit(long index);
long do_limit(long index) { return table[index] + table[1]; }

static INLINED long only_inlined(long index) { return table[index] * table[2]; }

static INLINED long everywhere(long index) { return table[index + 3]; }

long sys_limit(long index) { return do_limit(index) ^ everywhere(index); }

long sys_poll(long index) { return only_inlined(index) - everywhere(index); }

long a_name_that_is_longer_than_thirty_letters(void) { return table[4]; }

long (*const sys_call_table[])(long) = {sys_poll};
