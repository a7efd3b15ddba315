#include "planning/fingerprint.hpp"

#include "folds/units.hpp"

namespace cleanfold::planning {

Fingerprint fingerprint_of(const datasets::Dataset& data) {
  const tasks::Samples& samples = data.samples;
  return {.samples = samples.size(),
          .groups = folds::number_groups(samples).names.size(),
          .outputs = samples.classes.size(),
          .positive = samples.positive >= 0 ? samples.classes[samples.positive] : "",
          .axes = data.layout.shape.size() - 1,
          .median_shape = data.median_shape,
          .has_supplied_folds = !data.supplied_folds.empty()};
}

}  // namespace cleanfold::planning
