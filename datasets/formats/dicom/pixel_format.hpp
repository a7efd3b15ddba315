#pragma once

#include <span>

#include "datasets/cache/value_range.hpp"
#include "datasets/formats/dicom/parse.hpp"

namespace cleanfold::datasets {

/// How a DICOM file stores the numbers of its frames.
struct PixelFormat {
  std::size_t frames, rows, columns, samples;
  int allocated;  // BitsAllocated
  int stored;     // BitsStored: the low bits; the others may hold an overlay
  bool is_signed;
  bool is_float;

  /// Throws InputError, with the reason alone, if the format is not supported.
  explicit PixelFormat(const DicomAttributes& attributes);

  ValueRange range() const { return is_float ? ValueRange() : ValueRange::of_bits(stored, is_signed); }
  /// The `bytes` argument for parse_dicom_pixels(). Throws InputError if the file cannot hold that many.
  std::size_t bytes_in(const ParsedDicom& header) const;
  /// The stored values of one frame, with channels last and colours as RGB.
  void read_frame(const ParsedDicom& file, std::size_t index, std::span<float> values) const;
};

}  // namespace cleanfold::datasets
