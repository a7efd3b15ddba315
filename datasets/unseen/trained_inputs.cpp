#include "datasets/unseen/trained_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "datasets/sources/file_list.hpp"

namespace cleanfold {

double span_of(const Dataset& dataset) {
  if (dataset.cache.empty() || dataset.layout.shape.size() < 2) return 0;
  const SampleCache cache(dataset.cache);
  const std::size_t count = std::min<std::size_t>(cache.rows(), 8);
  float lowest = INFINITY;
  float highest = -INFINITY;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i * cache.rows() / count;
    std::vector<float> values(elements_in(cache.shape_of(row)));
    cache.read_row(row, values.data());
    const auto [low, high] = std::ranges::minmax(values);
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
  }
  return static_cast<double>(highest) - lowest;
}

TrainedInputs inputs_of(const Dataset& dataset) {
  return {dataset.layout.shape,     dataset.layout.full_scale, span_of(dataset),
          dataset.files_per_sample, dataset.mask_classes,      dataset.ignore_label,
          traces_of(dataset),       readers_version,           dataset.pet_in_suv};
}

Json inputs_to_json(const TrainedInputs& inputs) {
  Json classes = Json::array();
  for (const auto& [name, painted] : inputs.mask_classes)
    classes.push_back({{"name", name}, {"values", painted.values}, {"segments", painted.segments}});
  return {{"shape", inputs.shape},
          {"full_scale", inputs.full_scale},
          {"span", inputs.span},
          {"files_per_sample", inputs.files_per_sample},
          {"mask_classes", classes},
          {"ignore_label", inputs.ignore_label.values},
          {"ignored_segments", inputs.ignore_label.segments},
          {"readers", inputs.readers},
          {"pet_in_suv", inputs.pet_in_suv ? Json(*inputs.pet_in_suv) : Json()},
          {"contents", inputs.traces.contents},
          {"origins", inputs.traces.origins}};
}

TrainedInputs inputs_from_json(const Json& json) {
  using Texts = std::vector<std::string>;
  TrainedInputs inputs{.shape = json.at("shape"),
                       .full_scale = json.at("full_scale"),
                       .span = json.at("span"),
                       .files_per_sample = json.at("files_per_sample"),
                       .readers = json.value("readers", 0)};
  json.at("ignore_label").get_to(inputs.ignore_label.values);
  inputs.ignore_label.segments = json.value("ignored_segments", Texts());
  json.at("contents").get_to(inputs.traces.contents);
  json.at("origins").get_to(inputs.traces.origins);
  if (const Json in_suv = json.value("pet_in_suv", Json()); in_suv.is_boolean())
    inputs.pet_in_suv = in_suv.get<bool>();
  for (const Json& entry : json.at("mask_classes"))
    inputs.mask_classes.push_back(
        {entry.at("name"), {entry.at("values").get<Texts>(), entry.value("segments", Texts())}});
  return inputs;
}

}  // namespace cleanfold
