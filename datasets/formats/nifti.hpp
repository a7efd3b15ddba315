#pragma once

#include <string_view>

#include "datasets/formats/volume.hpp"

namespace cleanfold {

// NIfTI-1 and NIfTI-2 in one file, gzipped or not, with nibabel's values and its choice between the two
// transforms. ITK is not used: it reads no NIfTI-2, and turns NaN into 0 without a word.

bool is_nifti(std::string_view bytes);
VolumeInfo read_nifti_info(std::string_view bytes);
Volume decode_nifti(std::string_view bytes);

/// A .hdr and an .img file, in NIfTI or in Analyze 7.5, which gives no orientation.
struct NiftiPair {
  fs::path header, voxels;

  /// Empty unless `path` is named like either. Throws InputError if the other is missing.
  static std::optional<NiftiPair> of(const fs::path& path);
  VolumeInfo info() const;
  Volume decode() const;
};

/// All that comes before the voxels in a file like the one that starts with `bytes`, but with one volume of
/// unscaled `type`, or of RGB. Sets the byte order of `type` to the file's.
std::string nifti_header_like(std::string_view bytes, NpyType& type, bool rgb);
/// A header with nothing but the grid of `info`.
std::string plain_nifti_header(const VolumeInfo& info);

}  // namespace cleanfold
