#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace cleanfold::checkpoints {

/// Facts about pretrained weights, from the config files that timm or transformers save with them.
struct WeightsConfig {
  /// timm's "architecture" plus any layers that "model_args" overrides, or transformers' "model_type".
  std::string architecture;
  std::string library;  // "timm" or "transformers", if the architecture is known
  /// The input's "mean" and "std", for pixel values from 0 to 1. Null if the files give none.
  Json statistics;
  /// Why a config file could not be fetched or read. If set, an empty field above means "unknown".
  std::string failure;
  /// Config files next to local weights that were ignored, as neither library wrote them.
  std::vector<std::string> ignored;
};

/// Reads config.json, then preprocessor_config.json if statistics are missing. Call after fetch_weights().
WeightsConfig read_weights_config(const std::string& source);

enum class Kinship {
  same,
  variant,  // may have the same tensors, but computes something else
  unrelated,
};

/// How an architecture of WeightsConfig relates to a built-in network, such as "resnet50".
Kinship kinship(const std::string& architecture, const std::string& built_in);

}  // namespace cleanfold::checkpoints
