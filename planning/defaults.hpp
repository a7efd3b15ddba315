#pragma once

#include "base/json.hpp"
#include "planning/fingerprint.hpp"

namespace cleanfold {

// Every default that depends on the data is chosen here, from its fingerprint, for `run` and `init` alike.

/// Gives a setting this value if it is "auto".
inline void resolve(std::string& setting, const std::string& value) {
  if (setting == "auto") setting = value;
}

/// Resolves each `auto` that follows from the other settings and the data. That leaves those that follow the
/// hardware, and model.encoder if it follows pretrained weights.
void resolve_defaults(Settings& settings, const Fingerprint& data);

/// What `init` proposes for training. It is written into the experiment, so that a later release can propose
/// something better without changing the results of an experiment.
struct Proposal {
  struct Line {
    std::string key;
    Json value;
    std::string reason;
  };
  std::vector<Line> lines;
  bool has_pretrained_arm = false;
};

/// For the network that resolve_defaults() gives these settings.
Proposal propose_training(Settings settings, const Fingerprint& data);

}  // namespace cleanfold
