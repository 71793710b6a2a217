// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/snapshot.hh"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "arch/x86/faults.hh"
#include "arch/x86/interrupts.hh"
#include "arch/x86/intmessage.hh"
#include "arch/x86/regs/float.hh"
#include "arch/x86/regs/int.hh"
#include "arch/x86/regs/misc.hh"
#include "arch/x86/regs/segment.hh"
#include "arch/x86/utility.hh"
#include "base/cprintf.hh"
#include "cpu/base.hh"
#include "dev/serial/uart8250.hh"
#include "dev/x86/i82094aa.hh"
#include "mem/packet_access.hh"
#include "sim/system.hh"

namespace gem5
{

namespace
{

using namespace X86ISA;
using Values = PerspectiveSnapshot::Values;

/** In an order in which the CPU passes from its reset into long mode. */
const std::pair<const char *, RegIndex> ControlRegisters[] = {
    {"cr4", misc_reg::Cr4},        {"cr3", misc_reg::Cr3},
    {"cr2", misc_reg::Cr2},        {"efer", misc_reg::Efer},
    {"cr0", misc_reg::Cr0},        {"star", misc_reg::Star},
    {"lstar", misc_reg::Lstar},    {"cstar", misc_reg::Cstar},
    {"fmask", misc_reg::SfMask},   {"kernelgsbase", misc_reg::KernelGsBase},
    {"pat", misc_reg::Pat},        {"tsc", misc_reg::Tsc},
    {"tsc_aux", misc_reg::TscAux}, {"mxcsr", misc_reg::Mxcsr},
};

const std::pair<const char *, int> Segments[] = {
    {"cs", segment_idx::Cs},   {"ss", segment_idx::Ss},
    {"ds", segment_idx::Ds},   {"es", segment_idx::Es},
    {"fs", segment_idx::Fs},   {"gs", segment_idx::Gs},
    {"ldt", segment_idx::Tsl}, {"gdt", segment_idx::Tsg},
    {"tr", segment_idx::Tr},   {"idt", segment_idx::Idtr},
};

/** The timer's count comes last, since writing it starts the timer. */
const std::pair<const char *, ApicRegIndex> ApicRegisters[] = {
    {"task_priority", APIC_TASK_PRIORITY},
    {"logical_destination", APIC_LOGICAL_DESTINATION},
    {"destination_format", APIC_DESTINATION_FORMAT},
    {"spurious_vector", APIC_SPURIOUS_INTERRUPT_VECTOR},
    {"command_high", APIC_INTERRUPT_COMMAND_HIGH},
    {"timer", APIC_LVT_TIMER},
    {"timer_divider", APIC_DIVIDE_CONFIGURATION},
    {"timer_count", APIC_INITIAL_COUNT},
};

/** `flags` is the upper half of the segment's descriptor. */
SegAttr
attributesOf(uint64_t flags)
{
    const SegDescriptor descriptor = flags << 32;
    const bool code = descriptor.s && descriptor.type.codeOrData;
    SegAttr attributes = 0;
    attributes.type = descriptor.type;
    attributes.system = descriptor.s;
    attributes.dpl = descriptor.dpl;
    attributes.present = descriptor.p;
    attributes.longMode = descriptor.l;
    attributes.defaultSize = descriptor.d;
    attributes.granularity = descriptor.g;
    attributes.readable = 1;
    attributes.writable = !code;
    return attributes;
}

void
loadSegments(ThreadContext *tc, const Values &values)
{
    for (const auto &[name, index] : Segments) {
        const std::string prefix = std::string(name) + ".";
        tc->setMiscReg(misc_reg::segAttr(index),
                       attributesOf(values.at(prefix + "flags")));
        tc->setMiscReg(misc_reg::segSel(index),
                       values.at(prefix + "selector"));
        tc->setMiscReg(misc_reg::segBase(index), values.at(prefix + "base"));
        tc->setMiscReg(misc_reg::segLimit(index), values.at(prefix + "limit"));
    }
}

void
loadFloats(ThreadContext *tc, const Values &values)
{
    const uint64_t status = values.at("x87.status");
    const uint16_t tags = convX87XTagsToTags(values.at("x87.valid"));
    tc->setMiscRegNoEffect(misc_reg::Fcw, values.at("x87.control"));
    tc->setMiscRegNoEffect(misc_reg::Fsw, status);
    tc->setMiscRegNoEffect(misc_reg::X87Top, bits(status, 13, 11));
    tc->setMiscRegNoEffect(misc_reg::Ftw, tags);
    tc->setMiscRegNoEffect(misc_reg::Ftag, tags);
    for (int i = 0; i < 8; ++i) {
        const uint64_t wide[] = {values.at(csprintf("x87.%d.mantissa", i)),
                                 values.at(csprintf("x87.%d.exponent", i))};
        tc->setReg(float_reg::fpr(i), floatToBits64(loadFloat80(wide)));
    }
    for (int i = 0; i < 16; ++i) {
        tc->setReg(float_reg::xmmLow(i), values.at(csprintf("xmm%d.low", i)));
        tc->setReg(float_reg::xmmHigh(i),
                   values.at(csprintf("xmm%d.high", i)));
    }
}

} // anonymous namespace

void
PerspectiveSnapshot::initState()
{
    const int file = open(params().ram.c_str(), O_RDONLY);
    for (const auto &store : system->getPhysMem().getBackingStore()) {
        const void *mapped =
            mmap(store.pmem, store.range.size(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED, file, store.range.start());
        fatal_if(mapped == MAP_FAILED, "cannot map %s", params().ram);
    }
    close(file);
}

void
PerspectiveSnapshot::loadCpu(unsigned index, const Values &values)
{
    ThreadContext *tc = system->threads[index];
    InitInterrupt(0).invoke(tc);
    for (const auto &[name, reg] : ControlRegisters)
        tc->setMiscReg(reg, values.at(name));
    loadSegments(tc, values);
    loadFloats(tc, values);
    for (int i = 0; i < 16; ++i)
        tc->setReg(intRegClass[i], values.at(csprintf("r%d", i)));
    setRFlags(tc, values.at("rflags"));
    tc->pcState(values.at("rip"));

    if (values.at("halted"))
        tc->suspend();
    else
        tc->activate();
}

void
PerspectiveSnapshot::loadApic(unsigned index, const Values &values,
                              const std::vector<uint8_t> &requested)
{
    auto &apic = *static_cast<Interrupts *>(
        system->threads[index]->getCpuPtr()->getInterruptController(0));
    for (const auto &[name, reg] : ApicRegisters)
        apic.setReg(reg, values.at(name));
    apic.setRegNoEffect(APIC_INITIAL_COUNT, values.at("timer_period"));
    for (const uint8_t vector : requested) {
        TriggerIntMessage message = 0;
        message.vector = vector;
        const std::unique_ptr<Packet> packet(
            buildIntTriggerPacket(apic.getInitialApicId(), message));
        apic.recvMessage(packet.get());
    }
}

void
PerspectiveSnapshot::loadSerialPort(SimObject *port, SimObject *io_apic,
                                    const Values &values)
{
    constexpr unsigned Pin = 4, FirstRoute = 0x10;
    constexpr unsigned InterruptEnable = 1, LineControl = 3;
    const uint64_t route = values.at("route");
    auto &router = dynamic_cast<I82094AA &>(*io_apic);
    router.writeReg(FirstRoute + 2 * Pin + 1, route >> 32);
    router.writeReg(FirstRoute + 2 * Pin, route);

    auto &uart = dynamic_cast<Uart8250 &>(*port);
    const auto write = [&](unsigned offset, uint8_t value) {
        const Addr address = uart.getAddrRanges().front().start() + offset;
        Packet packet(
            std::make_shared<Request>(address, 1, 0, Request::funcRequestorId),
            MemCmd::WriteReq);
        packet.dataStatic(&value);
        uart.write(&packet);
    };
    write(InterruptEnable, values.at("interrupt_enable"));
    write(LineControl, values.at("line_control"));
}

} // namespace gem5
