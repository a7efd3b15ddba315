#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace cleanfold::datasets {

/// The header of a cache file. The file holds, in the machine's byte order:
/// 1. this header;
/// 2. the hash of each row;
/// 3. if shapes vary (an axis has length 0), an entry for each row: its offset and its shape, as int64;
/// 4. the rows.
struct CacheHeader {
  static constexpr std::size_t hash_bytes = 32;

  std::array<char, 8> magic{'c', 'f', '-', 'c', 'a', 'c', 'h', 'e'};
  /// Also affects the file's name. Raise it whenever the same input would give different bytes.
  std::uint64_t version = 1;
  std::uint64_t rows = 0;
  std::uint64_t type = 0;
  std::uint64_t rank = 0;
  std::array<std::int64_t, 8> shape{};
  double full_scale = 1;

  static std::size_t hash_offset(std::size_t row) { return sizeof(CacheHeader) + row * hash_bytes; }
  static std::size_t aligned(std::size_t offset) { return (offset + 63) / 64 * 64; }
  bool varies() const { return std::count(shape.begin(), shape.begin() + rank, 0) > 0; }
  std::size_t entry_offset(std::size_t row) const {
    return hash_offset(rows) + (varies() ? row * (1 + rank) * sizeof(std::int64_t) : 0);
  }
  std::size_t data_offset() const { return aligned(entry_offset(rows)); }
};

}  // namespace cleanfold::datasets
