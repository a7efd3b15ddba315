#include "checkpoints/hub/weights_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "checkpoints/hub/hub.hpp"

namespace cleanfold::checkpoints {
namespace {

std::vector<double> numbers_in(const Json& value) {
  return value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
}

// Converts the statistics of the input (`white` * x - mean) / std to statistics of x, which is from 0 to 1.
Json statistics_of(const Json& mean, const Json& std, double white) {
  std::vector<double> means = numbers_in(mean);
  std::vector<double> deviations = numbers_in(std);
  if (means.empty() || deviations.empty() || std::ranges::min(deviations) <= 0 || white <= 0)
    throw InputError("its mean and deviation cannot scale an image");
  for (double& value : means) value /= white;
  for (double& value : deviations) value /= white;
  return {{"mean", means}, {"std", deviations}};
}

// Each of the next two readers returns whether it recognises the file's format.

bool read_model_config(const Json& json, WeightsConfig& config) {
  if (!json.contains("pretrained_cfg") && !json.contains("architecture") && !json.contains("model_type"))
    return false;
  const Json& section = json.contains("pretrained_cfg") ? json.at("pretrained_cfg") : json;
  std::string architecture = json.value("architecture", json.value("model_type", ""));
  for (const char* layer : {"act_layer", "aa_layer", "norm_layer"}) {
    const Json arguments = json.value("model_args", Json());
    if (arguments.contains(layer) && !arguments.at(layer).is_null())
      architecture += fmt::format(" with {} {}", layer, json_line(arguments.at(layer)));
  }
  if (section.contains("mean") && section.contains("std"))
    config.statistics = statistics_of(section.at("mean"), section.at("std"), 1);
  config.library = json.contains("architecture") ? "timm" : "transformers";
  config.architecture = std::move(architecture);
  return true;
}

bool read_preprocessor_config(const Json& json, WeightsConfig& config) {
  const bool has_statistics = json.contains("image_mean") && json.contains("image_std");
  if (!has_statistics && !json.contains("do_normalize")) return false;
  const bool normalizes = json.value("do_normalize", true);
  if (normalizes && !has_statistics) return true;
  const double white = json.value("do_rescale", true) ? 255 * json.value("rescale_factor", 1.0 / 255) : 255;
  config.statistics = normalizes ? statistics_of(json.at("image_mean"), json.at("image_std"), white)
                                 : statistics_of(0, 1, white);
  return true;
}

void read(const std::string& source, const std::string& name, bool (*reader)(const Json&, WeightsConfig&),
          WeightsConfig& config) {
  std::optional<fs::path> file;
  try {
    file = fetch_beside(source, name);
  } catch (const InputError& error) {
    config.failure = error.what();
  }
  if (!file) return;
  try {
    if (reader(read_json(*file), config) || is_on_hub(source)) return;
  } catch (const std::exception& error) {
    if (is_on_hub(source)) {
      config.failure = fmt::format("{} of {} cannot be read: {}", name, source, error.what());
      return;
    }
  }
  config.ignored.push_back(display_path(*file));
}

}  // namespace

WeightsConfig read_weights_config(const std::string& source) {
  WeightsConfig config;
  read(source, "config.json", read_model_config, config);
  if (config.statistics.is_null() && config.failure.empty())
    read(source, "preprocessor_config.json", read_preprocessor_config, config);
  return config;
}

Kinship kinship(const std::string& architecture, const std::string& built_in) {
  constexpr std::string_view family = "resnet";
  const std::string name = lower(architecture);
  if (!built_in.starts_with(family) || name.find(family) == std::string::npos) return Kinship::unrelated;
  // timm's older names say who trained the weights ("gluon_resnet50_v1b"). Newer names end in ".TAG".
  std::vector<std::string> words = split(name.substr(0, name.find('.')), '_');
  std::erase_if(words, [](const std::string& word) {
    return word == "tv" || word == "ssl" || word == "swsl" || word == "gluon" || word == "v1b";
  });
  if (words == std::vector{built_in} || name == family) return Kinship::same;
  return name.find(built_in.substr(family.size())) == std::string::npos ? Kinship::unrelated
                                                                        : Kinship::variant;
}

}  // namespace cleanfold::checkpoints
