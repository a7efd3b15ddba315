#pragma once

#include "checkpoints/hub/weights_config.hpp"
#include "planning/plan.hpp"
#include "settings/experiment.hpp"

namespace cleanfold {

/// model.pretrained while a run is planned. Each source is fetched and hashed once, however many arms name
/// it.
class PretrainedWeights {
 public:
  /// Gives the recipe the file and its hash. Throws InputError.
  void fetch(const std::string& source, Recipe& recipe);

  /// Gives the recipe, whose settings are resolved, the statistics that the weights were published with, and
  /// checks that they are weights of its network. If it continues one of `begun` with the same weights, it
  /// keeps that one's statistics.
  void configure(const Arm& arm, const std::vector<const Recipe*>& begun, Recipe& recipe, ArmFacts& facts,
                 Problems& problems);

 private:
  struct Source {
    fs::path file;
    std::string hash;
    std::optional<WeightsConfig> config;
  };
  std::map<std::string, Source> sources_;
};

/// The recipes of this arm in the run that is being continued, unless the arm starts over.
std::vector<const Recipe*> begun_recipes(const std::optional<RunRecord>& earlier, const RunOptions& options,
                                         const std::string& arm);

}  // namespace cleanfold
