#include "trainers/feed/reader.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::trainers {

std::vector<CodedColumn> fit_columns(const datasets::SampleCache& cache,
                                     const std::vector<tasks::Feature>& features, std::span<const int> rows,
                                     bool keep_width) {
  if (features.empty()) return {};
  std::vector<float> values(features.size());
  std::vector<double> sums(features.size()), counts(features.size());
  std::vector<std::vector<bool>> seen;
  for (const tasks::Feature& feature : features) seen.emplace_back(feature.categories.size());
  for (const int row : rows) {
    cache.read_row(row, values.data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      sums[i] += values[i];
      ++counts[i];
      if (!seen[i].empty()) seen[i][static_cast<std::size_t>(values[i])] = true;
    }
  }
  std::vector<CodedColumn> columns;
  for (std::size_t i = 0; i < features.size(); ++i) {
    CodedColumn column{features[i].name, seen[i].empty() && counts[i] > 0 ? sums[i] / counts[i] : 0};
    for (std::size_t c = 0; c < seen[i].size(); ++c) {
      if (seen[i][c] || keep_width) column.categories.push_back(seen[i][c] ? features[i].categories[c] : "");
    }
    if (!seen[i].empty() && column.categories.empty()) column.categories.emplace_back();
    columns.push_back(std::move(column));
  }
  return columns;
}

Reader::Reader(const datasets::SampleCache& cache, const std::vector<tasks::Feature>& features,
               std::vector<CodedColumn> columns)
    : cache_(cache), columns_(std::move(columns)), shape_(cache.layout().shape) {
  if (columns_.empty()) return;
  std::int64_t width = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::vector<std::string>& known = columns_[i].categories;
    std::vector<std::int64_t>& places = places_.emplace_back();
    if (known.empty()) places.push_back(width++);
    for (const std::string& category : features[i].categories) {
      const auto found = std::ranges::find(known, category);
      places.push_back(found == known.end() ? -1 : width + (found - known.begin()));
    }
    width += std::ssize(known);
  }
  shape_ = {width};
}

std::span<const float> Reader::read(int row) const {
  stored_.resize(cache_.row(row).size() / datasets::element_bytes(cache_.layout().type));
  cache_.read_row(row, stored_.data());
  if (columns_.empty()) return stored_;
  coded_.assign(shape_[0], 0);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const float value = stored_[i];
    if (columns_[i].categories.empty()) {
      coded_[places_[i][0]] = std::isnan(value) ? static_cast<float>(columns_[i].fill) : value;
    } else if (!std::isnan(value) && places_[i][static_cast<std::size_t>(value)] >= 0) {
      coded_[places_[i][static_cast<std::size_t>(value)]] = 1;
    }
  }
  return coded_;
}

}  // namespace cleanfold::trainers
