// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/disk.hh"

#include "base/logging.hh"
#include "mem/packet.hh"

namespace gem5
{

PerspectiveDisk::PerspectiveDisk(const Params &p)
    : BasicPioDevice(p, p.size), file(p.file, std::ios::binary)
{
    fatal_if(!file, "cannot open the disk %s", p.file);
}

Tick
PerspectiveDisk::read(PacketPtr packet)
{
    file.seekg(static_cast<std::streamoff>(packet->getAddr() - pioAddr));
    file.read(packet->getPtr<char>(), packet->getSize());
    fatal_if(!file, "cannot read the disk %s", params().file);
    packet->makeResponse();
    return pioDelay;
}

Tick
PerspectiveDisk::write(PacketPtr packet)
{
    packet->makeResponse();
    return pioDelay;
}

} // namespace gem5
