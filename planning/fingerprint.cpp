#include "planning/fingerprint.hpp"

#include "folds/units.hpp"
#include "tasks/fit.hpp"

namespace cleanfold::planning {

Fingerprint fingerprint_of(const datasets::Dataset& data) {
  const tasks::Samples& samples = data.samples;
  double rarest_share = NAN;
  if (samples.task->classifies_samples) {
    for (const double share : tasks::constant_prediction(samples, folds::first_rows(samples.size())))
      rarest_share = std::fmin(rarest_share, std::min(share, 1 - share));
  }
  return {.samples = samples.size(),
          .groups = folds::number_groups(samples).names.size(),
          .outputs = samples.classes.size(),
          .positive = samples.positive >= 0 ? samples.classes[samples.positive] : "",
          .axes = data.layout.shape.size() - 1,
          .median_shape = data.median_shape,
          .has_supplied_folds = !data.supplied_folds.empty(),
          .shape = data.layout.shape,
          .rarest_share = rarest_share,
          .is_pet_in_suv = data.pet_in_suv.value_or(false)};
}

}  // namespace cleanfold::planning
