// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_SNAPSHOT_HH__
#define __PERSPECTIVE_SNAPSHOT_HH__

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "params/PerspectiveSnapshot.hh"
#include "sim/workload.hh"

namespace gem5
{

/**
 * In place of a kernel to boot: a guest that QEMU has run so far. Python gives
 * it each CPU and the serial port before simulation starts.
 */
class PerspectiveSnapshot : public StubWorkload
{
  public:
    /** By the names in perspective_sim/engines/gem5/state.py. */
    using Values = std::map<std::string, uint64_t>;

    PARAMS(PerspectiveSnapshot);
    explicit PerspectiveSnapshot(const Params &p) : StubWorkload(p) {}

    /** Maps the memory. The file does not see the guest's writes. */
    void initState() override;

    void loadCpu(unsigned index, const Values &values);
    void loadApic(unsigned index, const Values &values,
                  const std::vector<uint8_t> &requested);
    /** A Uart8250 and an I82094AA. As parameters, they would form a cycle. */
    void loadSerialPort(SimObject *port, SimObject *io_apic,
                        const Values &values);
};

} // namespace gem5

#endif // __PERSPECTIVE_SNAPSHOT_HH__
