#pragma once

#include <array>

#include "base/json.hpp"
#include "datasets/loading/sample_hashes.hpp"

namespace cleanfold::datasets {

/// Facts about a run's training data that run.json lacks. They let new data be read the same way, even after
/// the cache is deleted.
struct TrainedInputs {
  std::vector<std::int64_t> shape;  // as in SampleLayout
  double full_scale = 1;
  double span = 0;  // see span_of()
  std::size_t files_per_sample = 1;
  std::vector<settings::MaskClass> mask_classes;
  settings::MaskValues ignore_label;
  SampleHashes traces;
  int readers = 0;  // readers_version; 0 if the run is older than this field
  std::optional<bool> pet_in_suv;
  std::vector<std::array<float, 2>> ranges;  // of each of Dataset::columns(); empty if the run is older
};

/// The maximum minus the minimum value over a few samples, as a hint at their units. 0 for rows of features,
/// and with Depth::headers.
double span_of(const Dataset& dataset);

/// The known numbers of each of Dataset::columns(). None for categories, and with Depth::headers.
std::vector<std::vector<float>> numbers_of(const Dataset& dataset);

TrainedInputs inputs_of(const Dataset& dataset);

Json inputs_to_json(const TrainedInputs& inputs);
TrainedInputs inputs_from_json(const Json& json);

}  // namespace cleanfold::datasets
