// SPDX-License-Identifier: BSD-3-Clause
// Never run. test_programs.py looks for each of these system calls.
package main

import "syscall"

func main() {
	syscall.Sendfile(0, 0, nil, 0)
	syscall.Syscall(syscall.SYS_IOPRIO_GET, 0, 0, 0)
	syscall.RawSyscall6(syscall.SYS_SYSLOG, 0, 0, 0, 0, 0, 0)
}
