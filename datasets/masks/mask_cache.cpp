#include "datasets/masks/mask_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_record.hpp"

namespace cleanfold::datasets {

struct MaskCache::Contents {
  fs::path file;
  SampleCache rows{file};

  MaskRecord record(std::size_t row) const {
    const std::string_view bytes = rows.row(row);
    MaskRecord found;
    if (bytes.size() >= sizeof found) std::memcpy(&found, bytes.data(), sizeof found);
    if (found.magic != MaskRecord().magic || found.classes > ignored_class ||
        found.row_bytes() != bytes.size()) {
      throw std::runtime_error(
          fmt::format("{}: not a whole cache of masks; run again to rebuild it", display_path(file)));
    }
    return found;
  }

  std::vector<ClassLocations> spreads(std::size_t row) const {
    std::vector<ClassLocations> all(record(row).classes);
    std::memcpy(all.data(), &rows.row(row)[sizeof(MaskRecord)], std::span(all).size_bytes());
    return all;
  }

  std::span<const std::uint8_t> classes(std::size_t row, std::size_t offset, const Extent& size) const {
    return {reinterpret_cast<const std::uint8_t*>(&rows.row(row)[offset]), voxels_in(size)};
  }
};

MaskCache::MaskCache(const fs::path& file) : contents_(new Contents{file}) {
  contents_->record(0);
}

MaskCache::MaskCache(MaskCache&&) noexcept = default;
MaskCache::~MaskCache() = default;

std::span<const std::uint8_t> MaskCache::prepared(std::size_t row) const {
  const MaskRecord record = contents_->record(row);
  return contents_->classes(row, record.prepared_offset(), record.grids.prepared);
}

std::span<const std::uint8_t> MaskCache::original(std::size_t row) const {
  const MaskRecord record = contents_->record(row);
  return contents_->classes(row, record.original_offset(), record.grids.original);
}

Placement MaskCache::placement(std::size_t row) const {
  const MaskGrids grids = contents_->record(row).grids;
  const auto used = [&](const auto& all) {
    return std::vector<std::int64_t>(all.end() - grids.axes, all.end());
  };
  return {used(grids.original), used(grids.stretched), used(grids.offset)};
}

std::vector<std::int64_t> MaskCache::class_counts(std::size_t row) const {
  std::vector<std::int64_t> counts;
  for (const ClassLocations& spread : contents_->spreads(row)) counts.push_back(spread.count);
  return counts;
}

std::vector<std::int64_t> MaskCache::positions_of(std::size_t row, int class_number) const {
  const auto [count, positions] = contents_->spreads(row).at(class_number);
  return {positions.begin(), positions.begin() + std::min<std::size_t>(count, positions.size())};
}

MaskFile MaskCache::encode(std::size_t row, std::span<const std::uint8_t> classes) const {
  const MaskRecord record = contents_->record(row);
  return record.encoding.encode(classes, record.grids.original);
}

}  // namespace cleanfold::datasets
