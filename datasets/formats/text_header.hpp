#pragma once

#include <string_view>

#include "base/files.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// Where the voxels of a NRRD or MetaImage file lie. ITK does not tell, nor check that they are all there.
struct TextHeader {
  fs::path path;
  bool nrrd = false;
  fs::path data_file;      // `path` itself, unless the header is detached
  std::size_t offset = 0;  // of the voxels in it
  bool compressed = false;
  bool ascii = false;
  bool big_endian = false;        // of MetaImage alone
  double millimetres = 1;         // in its unit of length
  std::vector<Segment> segments;  // of 3D Slicer

  std::string_view format() const { return nrrd ? "NRRD" : "MetaImage"; }
};

bool has_text_header(std::string_view bytes);

/// Throws InputError, with the reason alone, unless the voxels lie in one file that exists.
TextHeader read_text_header(const fs::path& path);

}  // namespace cleanfold
