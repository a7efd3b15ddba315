#pragma once

#include <string>

#include "base/files.hpp"
#include "datasets/formats/dicom/attributes.hpp"

namespace cleanfold::datasets {

struct ParsedDicom {
  DicomAttributes attributes;
  std::string syntax;           // the transfer syntax's UID
  bool is_of_an_image = false;  // by its SOP class
  std::size_t room = 0;         // after a header: bytes left in the file for pixels

  // Set only by parse_dicom_pixels(). They describe the pixels after decompression.
  std::string pixels;   // in the machine's byte order
  std::string colours;  // their photometric interpretation
  bool planar = false;
  int precision = 0;  // bits per sample in the compressed stream; 0 if unknown
};

// These call the helper program cleanfold-dicom, which is installed beside this program; each thread keeps
// one running. They throw InputError with the reason alone, also if the helper crashes or exceeds its memory
// or time limit.

ParsedDicom parse_dicom_header(const fs::path& path);
ParsedDicom parse_dicom_pixels(const fs::path& path, std::size_t bytes, std::size_t room);

}  // namespace cleanfold::datasets
