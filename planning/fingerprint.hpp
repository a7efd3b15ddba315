#pragma once

#include "datasets/dataset.hpp"

namespace cleanfold::planning {

/// The properties of a data set that defaults depend on. They do not depend on the samples' values, or on
/// which sample has which label.
struct Fingerprint {
  std::size_t samples = 0;
  std::size_t groups = 0;   // 0 if there are none
  std::size_t outputs = 0;  // classes, labels or targets
  std::string positive;     // the positive class of a binary classification
  std::size_t axes = 0;     // without the channels: 0 for rows of features, 2 for images, 3 for volumes
  std::vector<std::int64_t> median_shape;  // if samples keep their own sizes; channels first
  bool has_supplied_folds = false;
  std::vector<std::int64_t> shape;  // if all samples have one; channels first
  double rarest_share = NAN;        // of the rarest class, or of the rarer value of any label
  bool is_pet_in_suv = false;

  std::size_t units() const { return groups > 0 ? groups : samples; }
};

Fingerprint fingerprint_of(const datasets::Dataset& data);

}  // namespace cleanfold::planning
