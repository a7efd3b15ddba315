#pragma once

#include <string>

#include "base/files.hpp"
#include "datasets/formats/dicom/attributes.hpp"

namespace cleanfold {

struct ParsedDicom {
  DicomAttributes attributes;
  std::string syntax;           // the transfer syntax's UID
  bool is_of_an_image = false;  // by its SOP class
  std::size_t room = 0;         // of a header: the bytes that the file has left for pixels

  // Of pixels, as they came out of any compression.
  std::string pixels;   // in the machine's byte order
  std::string colours;  // their photometric interpretation
  bool planar = false;
  int precision = 0;  // the bits that the compression had for each; 0 if it does not say
};

// These ask cleanfold-dicom, which lies beside this program; each thread keeps one running. They throw
// InputError with the reason alone, also if it crashes or goes beyond its memory or time.

ParsedDicom parse_dicom_header(const fs::path& path);
ParsedDicom parse_dicom_pixels(const fs::path& path, std::size_t bytes, std::size_t room);

}  // namespace cleanfold
