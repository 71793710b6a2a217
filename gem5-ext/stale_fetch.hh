// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_STALE_FETCH_HH__
#define __PERSPECTIVE_STALE_FETCH_HH__

#include "arch/generic/mmu.hh"

namespace gem5
{

/**
 * Wraps the translation of a fetch, so that a fault that it met under other
 * page tables than those in force at commit starts the fetch again.
 *
 * The O3 CPU fetches on past a write to CR3 and keeps what it got. Under KPTI
 * the user's tables lack most kernel text, so the entry code would take page
 * faults that no x86 raises. The wrapper frees itself when it finishes.
 */
BaseMMU::Translation *refetchingIfStale(BaseMMU::Translation *fetch,
                                        ThreadContext *tc);

} // namespace gem5

#endif // __PERSPECTIVE_STALE_FETCH_HH__
