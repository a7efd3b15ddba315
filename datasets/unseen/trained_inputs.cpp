#include "datasets/unseen/trained_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "datasets/sources/file_list.hpp"

namespace cleanfold::datasets {

double span_of(const Dataset& dataset) {
  if (dataset.cache.empty() || dataset.layout.shape.size() < 2) return 0;
  const SampleCache cache(dataset.cache);
  const std::size_t count = std::min<std::size_t>(cache.rows(), 8);
  const ElementType type = cache.layout().type;
  // Keep a minimum and maximum for each position in a block, so that the loop vectorises.
  constexpr std::size_t block = 1024;
  std::vector<float> values(block);
  std::vector<float> lowest(block, INFINITY);
  std::vector<float> highest(block, -INFINITY);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::string_view rest = cache.row(i * cache.rows() / count); !rest.empty();) {
      const std::size_t size = std::min(block, rest.size() / element_bytes(type));
      to_floats(type, &rest.front(), size, 1, values.data());
      rest.remove_prefix(size * element_bytes(type));
      for (std::size_t at = 0; at < size; ++at) {
        lowest[at] = values[at] < lowest[at] ? values[at] : lowest[at];
        highest[at] = values[at] > highest[at] ? values[at] : highest[at];
      }
    }
  }
  return static_cast<double>(std::ranges::max(highest)) - std::ranges::min(lowest);
}

std::vector<std::vector<float>> numbers_of(const Dataset& dataset) {
  const std::vector<tasks::Feature>& columns = dataset.columns();
  std::vector<std::vector<float>> numbers(columns.size());
  if (columns.empty() || dataset.columns_cache().empty()) return numbers;
  const SampleCache cache(dataset.columns_cache());
  std::vector<float> cells(columns.size());
  for (std::size_t row = 0; row < cache.rows(); ++row) {
    cache.read_row(row, cells.data());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (columns[i].categories.empty() && !std::isnan(cells[i])) numbers[i].push_back(cells[i]);
    }
  }
  return numbers;
}

TrainedInputs inputs_of(const Dataset& dataset) {
  TrainedInputs inputs{dataset.layout.shape,      dataset.layout.full_scale, span_of(dataset),
                       dataset.files_per_sample,  dataset.mask_classes,      dataset.ignore_label,
                       sample_hashes_of(dataset), readers_version,           dataset.pet_in_suv};
  for (const std::vector<float>& numbers : numbers_of(dataset)) {
    auto& range = inputs.ranges.emplace_back();
    if (!numbers.empty()) range = {std::ranges::min(numbers), std::ranges::max(numbers)};
  }
  return inputs;
}

Json inputs_to_json(const TrainedInputs& inputs) {
  Json classes = Json::array();
  for (const auto& [name, mask_values, parts] : inputs.mask_classes) {
    classes.push_back({{"name", name},
                       {"values", mask_values.values},
                       {"segments", mask_values.segments},
                       {"parts", parts}});
  }
  return {{"shape", inputs.shape},
          {"full_scale", inputs.full_scale},
          {"span", inputs.span},
          {"ranges", inputs.ranges},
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
  inputs.ranges = json.value("ranges", inputs.ranges);
  json.at("contents").get_to(inputs.traces.contents);
  json.at("origins").get_to(inputs.traces.origins);
  if (const Json in_suv = json.value("pet_in_suv", Json()); in_suv.is_boolean())
    inputs.pet_in_suv = in_suv.get<bool>();
  for (const Json& entry : json.at("mask_classes"))
    inputs.mask_classes.push_back({entry.at("name"),
                                   {entry.at("values").get<Texts>(), entry.value("segments", Texts())},
                                   entry.value("parts", std::vector<int>())});
  return inputs;
}

}  // namespace cleanfold::datasets
