// Enough of a module for tiny_kernel.c. Built with -DNAME=..., and with -DPROVIDER for one that
// another calls.

#ifndef RELEASE
#define RELEASE "5.10.3-tiny"
#endif

#define TEXT(name) #name
#define QUOTED(name) TEXT(name)
#define JOINED(first, second) first##second
#define PREFIXED(first, second) JOINED(first, second)
#define OWN(name) PREFIXED(NAME, name)
#define APART __attribute__((noinline))
#define IN(name) __attribute__((section(name), used))

IN(".modinfo")
static const char Info[] = "name=" QUOTED(NAME) "\0vermagic=" RELEASE " SMP mod_unload ";

extern volatile long table[];
long do_limit(long index);
long provided(long index);

static inline __attribute__((always_inline)) long OWN(_inlined)(long index) {
    return table[index + 7];
}

// Every module has one.
APART static long helper(long index) { return table[index] + 5; }

#ifdef PROVIDER
APART long provided(long index) { return helper(index) + 1; }
IN("__ksymtab") static long (*const __ksymtab_provided)(long) = provided;
#endif

APART static long OWN(_read)(long index) {
    return OWN(_inlined)(index) + do_limit(index) + provided(index) + helper(index);
}

long (*OWN(_operations))(long) = OWN(_read);

APART long OWN(_unused)(void) { return table[9]; }

IN(".init.text") long OWN(_init)(void) { return table[10]; }

IN(".exit.text") __attribute__((aligned(64))) long OWN(_exit)(void) { return table[11]; }
