#include <fmt/format.h>

#include "records/run_record.hpp"
#include "tasks/segmentation.hpp"

// For masks, the file has each case's counts of the classes under "values", and those of its regions apart.

namespace cleanfold::records {
namespace {

// Up to format 4 there were no "regions". Those were the classes, and only their overlap was measured.
std::vector<double> with_region_counts(const tasks::Samples& samples, const Json& saved) {
  const std::vector<double> of_classes = saved.at("values");
  const std::size_t width = tasks::class_count_values(samples);
  std::vector<double> values;
  for (std::size_t row = 0; row < of_classes.size() / width; ++row) {
    const auto counts = std::span(of_classes).subspan(row * width, width);
    values.insert(values.end(), counts.begin(), counts.end());
    if (saved.contains("regions")) {
      for (const double value : saved.at("regions").at(row)) values.push_back(value);
      continue;
    }
    for (std::size_t i = 3; i < width; i += 3)
      tasks::RegionCounts{counts[i], counts[i + 1], counts[i + 2]}.append_to(values);
  }
  return values;
}

}  // namespace

Json outputs_to_json(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  Json json = {{"rows", outputs.rows}, {"values", outputs.values}, {"losses", outputs.losses}};
  if (!outputs.log_odds.empty()) json["log_odds"] = outputs.log_odds;
  if (!outputs.thresholds.empty()) {
    const auto of_first_row = tasks::SampleOutput(outputs, 0).thresholds;
    json["thresholds"] = std::vector(of_first_row.begin(), of_first_row.end());
  }
  if (!outputs.attention.empty()) json["attention"] = outputs.attention;
  if (!samples.task->has_masks) return json;
  const std::size_t width = tasks::values_per_sample(samples);
  json.update({{"values", Json::array()}, {"regions", Json::array()}});
  for (std::size_t first = 0; first < outputs.values.size(); first += width) {
    const auto values = std::span(outputs.values).subspan(first, width);
    for (const double count : values.first(tasks::class_count_values(samples)))
      json["values"].push_back(count);
    const auto rest = values.subspan(tasks::class_count_values(samples));
    json["regions"].push_back(std::vector(rest.begin(), rest.end()));
  }
  return json;
}

tasks::Outputs outputs_from_json(const tasks::Samples& samples, const Json& saved) {
  tasks::Outputs outputs{saved.at("rows"),
                         samples.task->has_masks ? with_region_counts(samples, saved)
                                                 : saved.at("values").get<std::vector<double>>(),
                         saved.at("losses"), saved.value("log_odds", std::vector<double>())};
  outputs.set_thresholds(saved.value("thresholds", std::vector<double>()));
  read_field(saved, "attention", outputs.attention);
  return outputs;
}

tasks::Outputs read_outputs(const RunRecord& run, const FoldKey& key) {
  const fs::path file = run.files_of(key).predictions;
  if (!fs::exists(file)) {
    throw InputError(
        fmt::format("{} is gone; put it back, or run the fold again with --restart --arm {} --fold {}",
                    display_path(file), key.arm, key.fold));
  }
  return outputs_from_json(run.samples, read_json(file));
}

}  // namespace cleanfold::records
