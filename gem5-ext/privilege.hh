// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_PRIVILEGE_HH__
#define __PERSPECTIVE_PRIVILEGE_HH__

#include "arch/x86/regs/misc.hh"
#include "cpu/thread_context.hh"

namespace gem5
{

inline bool
inKernel(ThreadContext *tc)
{
    const X86ISA::HandyM5Reg state =
        tc->readMiscRegNoEffect(X86ISA::misc_reg::M5Reg);
    return state.cpl == 0;
}

} // namespace gem5

#endif // __PERSPECTIVE_PRIVILEGE_HH__
