// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/l1_probe.hh"

#include "arch/x86/page_size.hh"
#include "base/intmath.hh"
#include "mem/cache/base.hh"

#if __has_include("params/RubyCache.hh")
#define PERSPECTIVE_HAS_RUBY
#include "mem/ruby/structures/CacheMemory.hh"
#endif

namespace gem5
{

namespace
{

constexpr Addr LineBytes = 64;

bool
hasLine(const SimObject &l1d, Addr line)
{
    if (const auto *classic = dynamic_cast<const BaseCache *>(&l1d))
        return classic->inCache(line, false);
#ifdef PERSPECTIVE_HAS_RUBY
    if (const auto *cache = dynamic_cast<const ruby::CacheMemory *>(&l1d)) {
        const auto *entry = cache->lookup(line);
        return entry &&
               (entry->getPermission() == ruby::AccessPermission_Read_Only ||
                entry->getPermission() == ruby::AccessPermission_Read_Write);
    }
#endif
    fatal("%s is no cache", l1d.name());
}

} // anonymous namespace

bool
hitsL1(X86ISA::TLB &tlb, const SimObject &l1d, Addr vaddr, unsigned size)
{
    const auto hits = [&](Addr byte) {
        const X86ISA::TlbEntry *page =
            tlb.lookup(roundDown(byte, X86ISA::PageBytes), false);
        if (!page)
            return false;
        const Addr paddr = page->paddr | (byte & mask(page->logBytes));
        return hasLine(l1d, roundDown(paddr, LineBytes));
    };
    return hits(vaddr) && hits(vaddr + size - 1);
}

} // namespace gem5
