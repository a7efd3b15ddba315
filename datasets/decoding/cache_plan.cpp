#include "datasets/decoding/cache_plan.hpp"

#include <fmt/format.h>

#include <span>

#include "base/text.hpp"

namespace cleanfold::datasets {

CachePlan::CachePlan(const SampleSource& source, std::size_t rows) : layout_(source.layout()) {
  header_ = {.rows = rows,
             .type = static_cast<std::uint64_t>(layout_.type),
             .rank = layout_.shape.size(),
             .full_scale = layout_.full_scale};
  for (std::size_t axis = 0; axis < header_.rank; ++axis) header_.shape.at(axis) = layout_.shape[axis];
  std::size_t offset = header_.data_offset();
  for (std::size_t row = 0; layout_.varies() && row < rows; ++row) {
    const std::vector<std::int64_t> shape = source.shape_of(row);
    entries_.push_back(static_cast<std::int64_t>(offset));
    entries_.insert(entries_.end(), shape.begin(), shape.end());
    offset = CacheHeader::aligned(offset + bytes_of(row));
  }
}

std::string_view CachePlan::header_bytes() const {
  return {reinterpret_cast<const char*>(&header_), sizeof header_};
}

std::string_view CachePlan::entry_bytes() const {
  return {reinterpret_cast<const char*>(entries_.data()), std::span(entries_).size_bytes()};
}

std::size_t CachePlan::offset_of(std::size_t row) const {
  if (entries_.empty()) return header_.data_offset() + row * layout_.bytes();
  return entries_[row * (1 + header_.rank)];
}

std::size_t CachePlan::bytes_of(std::size_t row) const {
  if (entries_.empty()) return layout_.bytes();
  return element_bytes(layout_.type) *
         elements_in(std::span(entries_).subspan(row * (1 + header_.rank) + 1, header_.rank));
}

void note_cache_size(const SampleSource& source, std::size_t rows,
                     const settings::Settings::Preprocess& preprocess, std::vector<std::string>& notes) {
  if (!source.is_valid() || preprocess.follows_a_run) return;
  const auto bytes = static_cast<std::int64_t>(CachePlan(source, rows).file_bytes());
  notes.push_back(fmt::format("The cache of the {} takes {}.", source.contents(), format_bytes(bytes)));
}

}  // namespace cleanfold::datasets
