#pragma once

#include <span>

#include "datasets/cache/value_range.hpp"
#include "datasets/formats/dicom/parse.hpp"

namespace cleanfold {

/// How a DICOM file stores the numbers of its frames.
struct PixelFormat {
  std::size_t frames, rows, columns, samples;
  int allocated;  // bits
  int stored;     // the low ones of those; the others may hold an overlay
  bool is_signed;
  bool is_float;

  /// Throws InputError, with the reason alone, unless it is one that can be read.
  explicit PixelFormat(const DicomAttributes& attributes);

  ValueRange range() const { return is_float ? ValueRange() : ValueRange::of_bits(stored, is_signed); }
  /// How many bytes parse_dicom_pixels() is to give. Throws InputError if the file cannot hold them.
  std::size_t bytes_in(const ParsedDicom& header) const;
  /// The numbers of one frame, with the samples of a pixel side by side, and colours as RGB.
  void read_frame(const ParsedDicom& file, std::size_t index, std::span<float> values) const;
};

}  // namespace cleanfold
