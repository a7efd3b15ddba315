#pragma once

#include <string_view>

#include "base/files.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Where the voxels of a NRRD or MetaImage file are stored. ITK neither exposes this nor detects truncation.
struct TextHeader {
  fs::path path;
  bool nrrd = false;
  fs::path data_file;      // `path` itself, unless the header is detached
  std::size_t offset = 0;  // of the voxels in data_file
  bool compressed = false;
  bool ascii = false;
  bool big_endian = false;        // set only for MetaImage
  double millimetres = 1;         // per unit of length in the file
  std::vector<Segment> segments;  // from a 3D Slicer segmentation

  std::string_view format() const { return nrrd ? "NRRD" : "MetaImage"; }
};

bool has_text_header(std::string_view bytes);

/// Throws InputError, with the reason alone, unless the voxels lie in one file that exists.
TextHeader read_text_header(const fs::path& path);

}  // namespace cleanfold::datasets
