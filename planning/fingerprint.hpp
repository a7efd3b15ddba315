#pragma once

#include "datasets/dataset.hpp"

namespace cleanfold {

/// The facts about a data set that defaults are chosen by. None depends on the values of the samples, or on
/// which sample has which label.
struct Fingerprint {
  std::size_t samples = 0;
  std::size_t groups = 0;   // 0 if there are none
  std::size_t outputs = 0;  // classes, labels or targets
  std::string positive;     // the class that is scored, of exactly two
  std::size_t axes = 0;     // without the channels: 0 for rows of features, 2 for images, 3 for volumes
  std::vector<std::int64_t> median_shape;  // if samples keep their own sizes; channels first
  bool has_supplied_folds = false;
};

Fingerprint fingerprint_of(const Dataset& data);

}  // namespace cleanfold
