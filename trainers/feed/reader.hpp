#pragma once

#include <span>

#include "datasets/cache/sample_cache.hpp"
#include "records/fields.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::trainers {

/// The encoding of one table column. A numeric column gives one input, with `fill` for an empty cell. A text
/// column is one-hot encoded over `categories`; an unknown text gives all zeros.
struct CodedColumn {
  std::string name;
  double fill = 0;
  std::vector<std::string> categories;
  CLEANFOLD_JSON_FIELDS(CodedColumn, name, fill, categories)
};

/// Fits the column means and the categories on these rows of the cache only. With `keep_width`, a category
/// that is absent from these rows keeps its input, which is then always 0.
std::vector<CodedColumn> fit_columns(const datasets::SampleCache& cache,
                                     const std::vector<tasks::Feature>& features, std::span<const int> rows,
                                     bool keep_width);

/// Reads the samples of a cache as finite numbers, in the units of their files.
class Reader {
 public:
  /// `columns` has one entry per feature. Both lists are empty unless the samples are table rows.
  Reader(const datasets::SampleCache& cache, const std::vector<tasks::Feature>& features,
         std::vector<CodedColumn> columns);

  const datasets::SampleCache& cache() const { return cache_; }
  const std::vector<CodedColumn>& columns() const { return columns_; }
  /// The sample shape of the cache's layout; for a table, the number of inputs after encoding.
  const std::vector<std::int64_t>& shape() const { return shape_; }
  /// The result is valid until the next call.
  std::span<const float> read(int row) const;
  /// Frees the copy that read() keeps.
  void release() const { stored_ = std::vector<float>(); }

 private:
  const datasets::SampleCache& cache_;
  std::vector<CodedColumn> columns_;
  std::vector<std::int64_t> shape_;
  // For each feature, the input index of its value or of each of its categories; -1 for an unknown category.
  std::vector<std::vector<std::int64_t>> places_;
  mutable std::vector<float> stored_, coded_;
};

}  // namespace cleanfold::trainers
