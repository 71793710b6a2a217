// SPDX-License-Identifier: GPL-2.0-only
/* Which system calls start in the restricted space, and how they have fared. */
#include <asm/unistd.h>

#include "ward.h"

/*
 * Those that can end there. The others, such as open and fork, switch on entry as under PTI,
 * which is cheaper than switching later: there is no fault, and no stack to copy.
 */
const bool ward_starts_restricted[NR_syscalls] = {
	[__NR_getpid] = true,
	[__NR_getppid] = true,
	[__NR_gettid] = true,
	[__NR_getuid] = true,
	[__NR_geteuid] = true,
	[__NR_getgid] = true,
	[__NR_getegid] = true,

	[__NR_read] = true,
	[__NR_pread64] = true,
	[__NR_readv] = true,
	[__NR_write] = true,
	[__NR_pwrite64] = true,
	[__NR_writev] = true,
	[__NR_lseek] = true,
	[__NR_fcntl] = true,
	[__NR_ioctl] = true,

	[__NR_poll] = true,
	[__NR_ppoll] = true,
	[__NR_select] = true,
	[__NR_pselect6] = true,
};

/* More lines of perspective.stat. */
void ward_show_calls(struct seq_file *m, struct ward_space *space)
{
	static const char *const names[WARD_NR_CAUSES] = {
		[WARD_BY_FAULT] = "switches_by_fault",
		[WARD_ON_PURPOSE] = "switches_on_purpose",
		[WARD_BY_INTERRUPT] = "switches_by_interrupt",
	};
	unsigned long restricted = 0;
	struct ward_cpu sum = {}, *cpu;
	unsigned int nr, cause;

	for_each_possible_cpu(nr) {
		cpu = &space->cpus[nr];
		restricted += READ_ONCE(in_copy(cpu, ward_restricted_calls));
		sum.direct_calls += READ_ONCE(cpu->direct_calls);
		sum.shootdowns += READ_ONCE(cpu->shootdowns);
		for (cause = 0; cause < WARD_NR_CAUSES; cause++)
			sum.switches[cause] += READ_ONCE(cpu->switches[cause]);
	}
	seq_printf(m, "calls_without_switch %lu\n", restricted);
	seq_printf(m, "switches_on_entry %lu\n", sum.direct_calls);
	for (cause = 0; cause < WARD_NR_CAUSES; cause++)
		seq_printf(m, "%s %lu\n", names[cause], sum.switches[cause]);
	seq_printf(m, "shootdowns %lu\n", sum.shootdowns);
}
