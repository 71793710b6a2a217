// SPDX-License-Identifier: GPL-2.0-only
// A plugin of its own, that makes an idle guest's clock repeat: -plugin libhalting.so
//
// Whenever QEMU's main thread is awake and finds every CPU halted, it moves the clock on to the
// next timer. A CPU counts as halted a moment before its last instructions are added to the clock,
// and a move in that moment overshoots by as many. So a CPU halts only once the main thread
// sleeps. The next to wake that is the CPUs' own thread, when it has settled its accounts.
#include <array>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

#include <glib.h>
extern "C" {
#include <qemu-plugin.h>
}

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

namespace {

constexpr unsigned char Hlt = 0xf4;
constexpr useconds_t Patience = 20;

int mainThreadStat;

bool mainThreadSleeps() {
    std::array<char, 64> stat{}; // "PID (NAME) STATE ..."
    return pread(mainThreadStat, stat.data(), stat.size() - 1, 0) <= 0 ||
           std::strstr(stat.data(), ") S ") != nullptr;
}

void onHalt(unsigned /*untrustedCpu*/, void *) {
    while (!mainThreadSleeps()) {
        usleep(Patience);
    }
}

/** HLT ends its block. */
void onTranslate(qemu_plugin_id_t, qemu_plugin_tb *tb) {
    qemu_plugin_insn *last = qemu_plugin_tb_get_insn(tb, qemu_plugin_tb_n_insns(tb) - 1);
    unsigned char opcode = 0;
    qemu_plugin_insn_data(last, &opcode, 1);
    if (opcode == Hlt) {
        qemu_plugin_register_vcpu_insn_exec_cb(last, onHalt, QEMU_PLUGIN_CB_NO_REGS, nullptr);
    }
}

} // namespace

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *, int, char **) {
    mainThreadStat = open("/proc/thread-self/stat", O_RDONLY | O_CLOEXEC);
    qemu_plugin_register_vcpu_tb_trans_cb(id, onTranslate);
    return mainThreadStat < 0 ? 1 : 0;
}
