// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/tlb.hh"

#include <optional>

#include "base/bitfield.hh"

namespace gem5
{

namespace
{

constexpr unsigned AddressBits = 48;
/** Above a tag, so that the upper bits are neither all clear nor all set. */
constexpr Addr HiddenMark = 0x4000;

Addr
canonical(Addr vaddr)
{
    return szext<AddressBits>(vaddr);
}

Addr
hidden(Addr vaddr, unsigned tag)
{
    return insertBits(vaddr, 63, AddressBits, HiddenMark | tag);
}

std::optional<unsigned>
hiddenTag(Addr vaddr)
{
    if (vaddr == canonical(vaddr))
        return std::nullopt;
    return (vaddr >> AddressBits) & ~HiddenMark;
}

} // anonymous namespace

void
PerspectiveTLB::beforeCr3Write()
{
    for (X86ISA::TlbEntry &entry : tlb) {
        if (entry.trieHandle && !entry.global) {
            entry.global = true;
            shielded.push_back(&entry);
        }
    }
}

void
PerspectiveTLB::afterCr3Write(unsigned old_tag, perspective::TlbSwitch next)
{
    // All leave the trie first, since it must never have two for an address.
    for (X86ISA::TlbEntry *entry : shielded)
        trie.remove(entry->trieHandle);
    for (X86ISA::TlbEntry *entry : shielded) {
        const unsigned tag = hiddenTag(entry->vaddr).value_or(old_tag);
        entry->global = false;
        if (tag != next.tag)
            move(*entry, hidden(entry->vaddr, tag));
        else if (next.keeps)
            move(*entry, canonical(entry->vaddr));
        else
            drop(*entry);
    }
    shielded.clear();
}

/** The entry is out of the trie. A global one may have taken its address. */
void
PerspectiveTLB::move(X86ISA::TlbEntry &entry, Addr vaddr)
{
    if (trie.lookup(vaddr))
        return drop(entry);
    entry.vaddr = vaddr;
    entry.trieHandle =
        trie.insert(vaddr, TlbEntryTrie::MaxBits - entry.logBytes, &entry);
}

/** The entry is out of the trie. */
void
PerspectiveTLB::drop(X86ISA::TlbEntry &entry)
{
    entry.trieHandle = nullptr;
    freeList.push_back(&entry);
}

void
PerspectiveTLB::demapPage(Addr va, uint64_t asn)
{
    for (X86ISA::TlbEntry &entry : tlb) {
        if (entry.trieHandle &&
            (canonical(entry.vaddr) ^ va) >> entry.logBytes == 0) {
            trie.remove(entry.trieHandle);
            drop(entry);
        }
    }
}

} // namespace gem5
