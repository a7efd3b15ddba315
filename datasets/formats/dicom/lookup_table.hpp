#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "datasets/formats/dicom/attributes.hpp"

namespace cleanfold::datasets {

/// A DICOM LUT. Inputs outside its range get the first or the last entry.
struct LookupTable {
  double first = 0;  // the input value that maps to the first entry
  int bits = 16;
  std::vector<std::uint16_t> entries;

  double operator()(double value) const {
    return entries[std::lround(std::clamp(value - first, 0.0, static_cast<double>(entries.size() - 1)))];
  }
  double highest() const { return std::ldexp(1, bits) - 1; }
};

// These throw InputError with the reason alone. `is_signed` describes the table's input values.

/// The first table of a sequence such as ModalityLUTSequence, if there is any.
std::optional<LookupTable> read_lookup_table(const DicomAttributes& attributes, const char* sequence,
                                             bool is_signed);
/// `colour` is "Red", "Green" or "Blue".
LookupTable read_palette_table(const DicomAttributes& attributes, const std::string& colour, bool is_signed);

}  // namespace cleanfold::datasets
