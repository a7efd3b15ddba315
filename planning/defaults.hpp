#pragma once

#include "base/json.hpp"
#include "planning/fingerprint.hpp"

namespace cleanfold::planning {

// Every default that depends on the data is chosen here, from its fingerprint, for `run` and `init` alike.

/// Gives a setting this value if it is "auto".
inline void resolve(std::string& setting, const std::string& value) {
  if (setting == "auto") setting = value;
}

/// Resolves each `auto` that depends on the other settings and the data. Does not resolve those that depend
/// on the hardware, or model.encoder if it depends on pretrained weights.
void resolve_defaults(settings::Settings& settings, const Fingerprint& data);

/// What `init` proposes for training. It is written into the experiment, so that a later release can propose
/// something better without changing the results of an experiment.
struct Proposal {
  struct Line {
    std::string key;
    Json value;
    std::string reason;
  };
  std::vector<Line> lines;
  struct Arm {
    std::string name, reason;
    std::vector<Line> lines;
  };
  std::vector<Arm> arms;
  std::string estimate;  // of time and memory, in words; may be empty
};

/// What a proposal for images or volumes may spend on each fold.
struct Budget {
  std::optional<double> minutes;  // by default, what suits the device
  double gpu_bytes = 0;           // 0 to plan for the CPU
  int cores = 1;
  double host_bytes = 0;
};

/// Proposes training settings for the network that resolve_defaults() chooses.
Proposal propose_training(settings::Settings settings, const Fingerprint& data, const Budget& budget);

}  // namespace cleanfold::planning
