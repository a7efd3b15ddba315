#pragma once

#include "datasets/formats/dicom_elements.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// Throws InputError, with the reason alone, unless the compressed pixels bear out the size in `info`.
/// GDCM trusts the header, and allocates and copies by it.
void check_dicom_fragments(const DicomElements& elements, const VolumeInfo& info, std::size_t bytes_each);

/// The stored pixels of RLE fragments that have passed that check, in the machine's byte order.
std::string decode_run_lengths(const DicomElements& elements, const VolumeInfo& info, std::size_t bytes_each);

}  // namespace cleanfold
