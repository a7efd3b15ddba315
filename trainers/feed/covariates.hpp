#pragma once

#include "trainers/feed/scaling.hpp"

namespace cleanfold::trainers {

/// How a fold turns the columns beside its images into inputs. Empty without such columns.
struct CovariateCoding {
  std::vector<CodedColumn> columns;
  Scaling scaling;
  CLEANFOLD_JSON_FIELDS(CovariateCoding, columns, scaling)

  /// Fills, one-hot encodes and standardises as for a table, reading only `train_rows`.
  static CovariateCoding fit(const tasks::Covariates& covariates, std::span<const int> train_rows);
  /// [samples, inputs] on the host. Undefined without columns.
  at::Tensor apply(const tasks::Covariates& covariates) const;
  std::int64_t inputs() const { return std::ssize(scaling.mean); }
};

}  // namespace cleanfold::trainers
