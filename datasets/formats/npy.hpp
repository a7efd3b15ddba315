#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace cleanfold::datasets {

/// A NumPy element type.
struct NpyType {
  char kind = 'f';  // b, i, u, f, or for text S and U
  std::size_t bytes = 4;
  bool big_endian = false;

  bool is_numeric() const { return kind != 'S' && kind != 'U'; }
  /// "uint8", "float32", "text".
  std::string name() const;
  double number(const char* element) const;
  /// Text as UTF-8, integers exactly, and the rest in the shortest form that reads back the same.
  std::string text(const char* element) const;
};

struct NpyHeader {
  NpyType type;
  bool fortran_order = false;
  std::vector<std::size_t> shape;

  std::size_t rows() const { return shape.empty() ? 1 : shape[0]; }
  std::size_t row_elements() const;
  std::size_t row_bytes() const { return row_elements() * type.bytes; }
};

/// Reads the header through `read`, which must return exactly as many bytes as requested. Throws InputError,
/// with the reason alone, unless the header describes an array of numbers or text that makes the file exactly
/// `file_bytes` long. Nothing is ever evaluated or unpickled.
NpyHeader read_npy_header(const std::function<std::string(std::size_t)>& read, std::size_t file_bytes);

/// Extracts `count` rows from `first` on, in C order. `elements` is the whole array in Fortran order.
std::string rows_from_fortran_order(const NpyHeader& header, std::string_view elements, std::size_t first,
                                    std::size_t count);

/// The .npy header for an array of numbers in C order.
std::string npy_header(const NpyType& type, const std::vector<std::int64_t>& shape);

/// The content of a .npy file for a float32 array in C order.
std::string npy_bytes(const std::vector<std::int64_t>& shape, std::span<const float> values);

}  // namespace cleanfold::datasets
