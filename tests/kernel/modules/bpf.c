// SPDX-License-Identifier: BSD-3-Clause
// usage: bpf hold FILE COMMAND...    Load the instructions in FILE, for as long as COMMAND runs.
//        bpf run FILE TIMES          Load them, and run them.
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { MOST_INSTRUCTIONS = 256, PACKET_BYTES = 64 };

static int load(const char *path) {
    struct bpf_insn code[MOST_INSTRUCTIONS];
    const long size = TRY(read(TRY(open(path, O_RDONLY)), code, sizeof(code)));
    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)code;
    request.insn_cnt = size / sizeof(*code);
    request.license = (uintptr_t) "GPL";
    return TRY(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request)));
}

static void run(int program, long times) {
    static char packet[PACKET_BYTES];
    static union bpf_attr request;
    request.test.prog_fd = program;
    request.test.data_in = (uintptr_t)packet;
    request.test.data_size_in = sizeof(packet);
    request.test.repeat = times;
    TRY(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)));
}

int main(int argc, char **argv) {
    EXPECT(argc > 3);
    const int program = load(argv[2]);
    if (strcmp(argv[1], "run") == 0) {
        run(program, strtol(argv[3], NULL, 10));
        return 0;
    }
    TRY(fcntl(program, F_SETFD, 0));
    execvp(argv[3], argv + 3);
    err(127, "%s", argv[3]);
}
