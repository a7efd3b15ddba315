#pragma once

#include <string>
#include <string_view>

#include "datasets/formats/text_header.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold {

// All that needs ITK. Each throws InputError with the reason alone, which in a build without ITK is that.

/// Does nothing in a build with ITK.
void require_itk(std::string_view format);

VolumeInfo read_itk_info(const TextHeader& header);
Volume decode_itk(const TextHeader& header);

/// The `bytes` of stored pixels, in the machine's byte order, of a file in JPEG, JPEG-LS or JPEG 2000.
std::string decompress_dicom(const fs::path& file, std::size_t bytes);

}  // namespace cleanfold
