#pragma once

#include <span>

#include "datasets/cache/sample_cache.hpp"
#include "records/fields.hpp"
#include "tasks/samples.hpp"

namespace cleanfold {

/// How a table's column becomes inputs. A number stays one, and is `fill` where its cell is empty. Text
/// becomes an input for each of `categories`, which is 1 for that text; any other text gives all zeros.
struct CodedColumn {
  std::string name;
  double fill = 0;
  std::vector<std::string> categories;
  CLEANFOLD_JSON_FIELDS(CodedColumn, name, fill, categories)
};

/// The means and the categories of these rows of the cache, and of no others. With `keep_width`, a category
/// that they lack keeps its input, which is then always 0.
std::vector<CodedColumn> fit_columns(const SampleCache& cache, const std::vector<Feature>& features,
                                     std::span<const int> rows, bool keep_width);

/// The samples of a cache as finite numbers, in their files' units.
class Reader {
 public:
  /// `columns` has an entry for each of `features`, and both are empty unless the samples are a table's.
  Reader(const SampleCache& cache, const std::vector<Feature>& features, std::vector<CodedColumn> columns);

  const SampleCache& cache() const { return cache_; }
  const std::vector<CodedColumn>& columns() const { return columns_; }
  /// That of the cache's layout, or the number of a table's inputs.
  const std::vector<std::int64_t>& shape() const { return shape_; }
  /// Valid until the next call.
  std::span<const float> read(int row) const;

 private:
  const SampleCache& cache_;
  std::vector<CodedColumn> columns_;
  std::vector<std::int64_t> shape_;
  // For each feature, the input that its number or each of its categories goes to; -1 for none.
  std::vector<std::vector<std::int64_t>> places_;
  mutable std::vector<float> stored_, coded_;
};

}  // namespace cleanfold
