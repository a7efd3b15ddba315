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
  /// same weights keeps the earlier statistics. If `may_scale`, weights for volumes
  /// that publish no statistics get another preprocess.normalize.
  void configure(const settings::Arm& arm, bool may_scale, const std::vector<const records::Recipe*>& begun,
                 records::Recipe& recipe, ArmFacts& facts, Problems& problems);

  /// The sentence that ends an error about weights that do not fit. `from_tensors` is ModelFacts'.
  std::string remedy(const settings::Settings& settings, const std::string& from_tensors);

 private:
  const checkpoints::WeightsConfig& config_of(const std::string& source);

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

/// Whether the arm sets nothing that shapes the stages of a U-Net, so that model.pretrained may.
bool leaves_stages_open(const settings::Arm& arm);

/// Warns if pretrained weights have made the U-Nets of the arms differ where the experiment does not.
void warn_of_unlike_unets(const std::vector<settings::Arm>& asked,
                          const std::vector<records::ArmRecord>& resolved, Problems& problems);

/// An nnU-Net checkpoint names its data set, but not its cases. Adds an error if the arm's data is in a
/// folder of that name.
void refuse_nnunets_own_data(const settings::Arm& arm, const std::string& dataset, Problems& problems);

}  // namespace cleanfold::planning
