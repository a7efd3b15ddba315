#pragma once

#include <string_view>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// Single-file NIfTI-1 and NIfTI-2, gzipped or not. The values, and the choice between sform and qform, match
// nibabel's. ITK is not used: it reads no NIfTI-2, and silently turns NaN into 0.

bool is_nifti(std::string_view bytes);
VolumeInfo read_nifti_info(std::string_view bytes);
Volume decode_nifti(std::string_view bytes);

/// A .hdr and an .img file, in NIfTI or in Analyze 7.5, which gives no orientation.
struct NiftiPair {
  fs::path header, voxels;

  /// nullopt unless `path` ends in .hdr[.gz] or .img[.gz]. Throws InputError if the other file is missing.
  static std::optional<NiftiPair> of(const fs::path& path);
  VolumeInfo info() const;
  Volume decode() const;
};

/// The bytes before the voxels for a new NIfTI file. They copy the header at the start of `bytes`, but
/// describe one volume of unscaled `type`, or of RGB. Sets the byte order of `type` to the header's.
std::string nifti_header_like(std::string_view bytes, NpyType& type, bool rgb);
/// A header with nothing but the grid of `info`.
std::string plain_nifti_header(const VolumeInfo& info);

}  // namespace cleanfold::datasets
