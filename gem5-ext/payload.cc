// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/payload.hh"

#include "base/loader/image_file_data.hh"
#include "base/loader/raw_image.hh"
#include "sim/system.hh"

namespace gem5
{

void
PerspectivePayload::startup()
{
    loader::RawImage file(
        std::make_shared<loader::ImageFileData>(params().file));
    file.buildImage()
        .offset(params().address)
        .write(params().system->physProxy);
}

} // namespace gem5
