#pragma once

#include <string_view>
#include <vector>

#include "datasets/cache/format.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold {

/// Where everything will lie in the cache of a source, which its headers settle.
class CachePlan {
 public:
  CachePlan(const SampleSource& source, std::size_t rows);

  const CacheHeader& header() const { return header_; }
  std::string_view header_bytes() const;
  /// All entries of the rows; empty if they have one shape.
  std::string_view entry_bytes() const;
  std::size_t rows() const { return header_.rows; }
  std::size_t offset_of(std::size_t row) const;
  std::size_t bytes_of(std::size_t row) const;
  std::size_t file_bytes() const { return offset_of(rows() - 1) + bytes_of(rows() - 1); }

 private:
  CacheHeader header_;
  SampleLayout layout_;
  std::vector<std::int64_t> entries_;
};

/// Adds a sentence on the room that the cache takes, unless the source is not sound.
void note_cache_size(const SampleSource& source, std::size_t rows, std::vector<std::string>& notes);

}  // namespace cleanfold
