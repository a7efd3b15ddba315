#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace cleanfold {

/// Raw values by tag, which is the group above the element number.
using DicomAttributes = std::map<std::uint32_t, std::string_view>;

/// The elements of a DICOM file up to its pixels, as views of its bytes.
struct DicomElements {
  DicomAttributes common;               // with the shared functional groups
  std::vector<DicomAttributes> frames;  // the per-frame functional groups
  std::string_view syntax;
  bool big_endian = false;
  bool compressed = false;
  std::string_view pixels;  // empty if there are none; if compressed, all the rest of the file
  std::vector<std::string_view> fragments;  // of compressed pixels: one or more for each frame

  bool run_length() const { return syntax == "1.2.840.10008.1.2.5"; }

  /// Without padding; empty if it is absent. What a frame does not say comes from `common`.
  std::string_view text(std::uint32_t tag, std::size_t frame = 0) const;
  /// A list of decimal strings. Throws InputError unless it has `count` finite ones, or none.
  std::vector<double> numbers(std::uint32_t tag, std::size_t count, std::size_t frame = 0) const;
  std::size_t unsigned_short(std::uint32_t tag, std::size_t otherwise) const;
};

/// Whether the file has DICOM's signature, or starts as those do that were written without one.
bool is_dicom(std::string_view bytes);

/// Touches no pixel, and allocates nothing for a length that the file claims, as GDCM's reader would.
/// Throws InputError with the reason alone.
DicomElements read_dicom_elements(std::string_view bytes);

}  // namespace cleanfold
