// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <stdint.h>

/* sandbox.c: as root, once. */
void prepare_sandboxes(void);
/* Returns in a new process: process 1 of new namespaces, in which it is root. Outside it is nobody.
 * The caller ends when that process does, and as it does. */
void enter_sandbox(void);
/* In that process, before each program. */
void mend_sandbox(void);

/* listing.c: tells the host which files /proc and /sys have. */
void list_files(void);

/* steps.c */
void run_steps(const uint64_t *words, const uint64_t *end, const char *markers);
