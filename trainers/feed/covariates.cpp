#include "trainers/feed/covariates.hpp"

#include <ATen/ATen.h>

#include "trainers/feed/row_scaler.hpp"
#include "trainers/feed/sources.hpp"

namespace cleanfold::trainers {

CovariateCoding CovariateCoding::fit(const tasks::Covariates& covariates, std::span<const int> train_rows) {
  if (covariates.empty()) return {};
  const datasets::SampleCache cache(nearest_copy(covariates.cache));
  const Reader reader(cache, covariates.features,
                      fit_columns(cache, covariates.features, train_rows, /*keep_width=*/false));
  return {reader.columns(), standardization(reader, train_rows, [] {})};
}

at::Tensor CovariateCoding::apply(const tasks::Covariates& covariates) const {
  if (columns.empty()) return {};
  const datasets::SampleCache cache(nearest_copy(covariates.cache));
  const Reader reader(cache, covariates.features, columns);
  const RowScaler scaler(reader, scaling.mean, scaling.std, {}, /*channels_last=*/false);
  at::Tensor all = at::empty({static_cast<std::int64_t>(cache.rows()), inputs()}, at::kFloat);
  for (int row = 0; row < all.size(0); ++row)
    scaler.write(row, all.mutable_data_ptr<float>() + row * inputs());
  return all;
}

}  // namespace cleanfold::trainers
