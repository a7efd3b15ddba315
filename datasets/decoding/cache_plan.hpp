#pragma once

#include <string_view>
#include <vector>

#include "datasets/cache/format.hpp"
#include "datasets/decoding/source.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The byte layout of a source's cache file, computed from the source's headers alone.
class CachePlan {
 public:
  CachePlan(const SampleSource& source, std::size_t rows);

  const CacheHeader& header() const { return header_; }
  std::string_view header_bytes() const;
  /// The table of each row's offset and shape. Empty if all rows have the same shape.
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

/// Adds a note with the size of the cache, unless the source is not valid.
void note_cache_size(const SampleSource& source, std::size_t rows,
                     const settings::Settings::Preprocess& preprocess, std::vector<std::string>& notes);

}  // namespace cleanfold::datasets
