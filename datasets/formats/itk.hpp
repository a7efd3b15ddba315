#pragma once

#include "datasets/formats/text_header.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// NRRD and MetaImage. These throw InputError with the reason alone.

VolumeInfo read_itk_info(const TextHeader& header);
Volume decode_itk(const TextHeader& header);

}  // namespace cleanfold::datasets
