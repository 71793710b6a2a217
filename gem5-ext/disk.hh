// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_DISK_HH__
#define __PERSPECTIVE_DISK_HH__

#include <fstream>

#include "dev/io_device.hh"
#include "params/PerspectiveDisk.hh"

namespace gem5
{

/** A file as a window of physical memory, which the guest can only read. */
class PerspectiveDisk : public BasicPioDevice
{
  public:
    PARAMS(PerspectiveDisk);
    explicit PerspectiveDisk(const Params &p);

    Tick read(PacketPtr packet) override;
    Tick write(PacketPtr packet) override;

  private:
    std::ifstream file;
};

} // namespace gem5

#endif // __PERSPECTIVE_DISK_HH__
