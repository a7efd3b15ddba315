#pragma once

#include "checkpoints/hub/weights_config.hpp"
#include "planning/plan.hpp"
#include "settings/experiment.hpp"

namespace cleanfold::planning {

/// Resolves model.pretrained during planning. Each source is fetched and hashed once for all arms.
class PretrainedWeights {
 public:
  /// Stores the weights file and its hash in the recipe. Throws InputError.
  void fetch(const std::string& source, records::Recipe& recipe);

  /// Stores the weights' published normalisation statistics in the recipe, and checks that the weights are
  /// for its network. The recipe's settings must be resolved. A recipe that continues one of `begun` with the
  /// same weights keeps the earlier statistics.
  void configure(const settings::Arm& arm, const std::vector<const records::Recipe*>& begun,
                 records::Recipe& recipe, ArmFacts& facts, Problems& problems);

 private:
  struct Source {
    fs::path file;
    std::string hash;
    std::optional<checkpoints::WeightsConfig> config;
  };
  std::map<std::string, Source> sources_;
};

/// The recipes of this arm in the run that is being continued, unless the arm starts over.
std::vector<const records::Recipe*> begun_recipes(const std::optional<records::RunRecord>& earlier,
                                                  const RunOptions& options, const std::string& arm);

}  // namespace cleanfold::planning
