// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/stale_fetch.hh"

#include <memory>
#include <utility>

#include "arch/x86/regs/misc.hh"
#include "cpu/thread_context.hh"
#include "sim/faults.hh"

namespace gem5
{

namespace
{

RegVal
pageTables(ThreadContext *tc)
{
    return tc->readMiscRegNoEffect(X86ISA::misc_reg::Cr3);
}

/** A fault that holds only for the page tables that it was found in. */
class FetchFault : public FaultBase
{
  public:
    FetchFault(Fault fault, RegVal tables)
        : fault(std::move(fault)), tables(tables)
    {}

    FaultName name() const override { return fault->name(); }

    void invoke(ThreadContext *tc, const StaticInstPtr &inst) override
    {
        if (pageTables(tc) == tables)
            fault->invoke(tc, inst);
        else
            ReExec().invoke(tc, inst);
    }

  private:
    const Fault fault;
    const RegVal tables;
};

class FetchTranslation : public BaseMMU::Translation
{
  public:
    FetchTranslation(BaseMMU::Translation *fetch, RegVal tables)
        : fetch(fetch), tables(tables)
    {}

    void markDelayed() override { fetch->markDelayed(); }
    bool squashed() const override { return fetch->squashed(); }

    void finish(const Fault &fault, const RequestPtr &req, ThreadContext *tc,
                BaseMMU::Mode mode) override
    {
        const Fault checked =
            fault == NoFault ? fault
                             : std::make_shared<FetchFault>(fault, tables);
        fetch->finish(checked, req, tc, mode);
        delete this;
    }

  private:
    BaseMMU::Translation *const fetch;
    const RegVal tables;
};

} // anonymous namespace

BaseMMU::Translation *
refetchingIfStale(BaseMMU::Translation *fetch, ThreadContext *tc)
{
    return new FetchTranslation(fetch, pageTables(tc));
}

} // namespace gem5
