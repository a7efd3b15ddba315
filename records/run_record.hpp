#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "folds/scoring.hpp"
#include "folds/split.hpp"
#include "records/fold_result.hpp"
#include "records/model_export.hpp"
#include "settings/schema.hpp"

namespace cleanfold::records {

/// The version of a run directory's layout, of its run.json and of its checkpoints.
inline constexpr int run_format = 6;
/// The version of the JSON that is written for users' programs, such as summary.json. New keys do not raise
/// it.
inline constexpr int results_format = 1;

/// All inputs of a fold, except its split.
struct Recipe {
  settings::Settings settings = settings::default_settings();  // with each `auto` resolved
  bool automatic_precision = false;
  fs::path cache;
  fs::path masks;                             // for segmentation: a MaskCache
  fs::path edges;                             // for a graph: see read_edges()
  std::vector<tasks::Feature> features;       // for a table
  fs::path weights;                           // model.pretrained, on this machine
  Json weights_config;                        // the config.json beside the weights
  std::map<std::string, std::string> hashes;  // content hashes of "data", "model.pretrained", "model.file"
  std::vector<Json> tune;                     // the candidates, each an object of keys and values
  std::optional<ModelExport> exported;        // if the network needs an export
  std::vector<std::vector<double>> spacings;  // see Dataset::spacings
  tasks::Covariates covariates;

  /// The file that the worker loads the network from. Empty for a built-in network.
  fs::path model_file() const { return exported ? exported->graphs : settings.model.file; }
  /// The file with the tensors of model.pretrained, under this network's names.
  fs::path converted_weights() const {
    return exported && !exported->weights.empty() ? exported->weights : weights;
  }
  /// Whether the network learns standardised targets in regression, and not their own units.
  bool standardizes_targets() const;
  /// Whether the network comes with trained weights, which every fold starts from.
  bool brings_weights() const;
};

/// Throws InputError if the recipe's model_file() is gone or is not the file that the run began with.
void verify_model_file(const Recipe& recipe);

/// The differences between two recipes that can change a result.
std::vector<settings::Difference> recipe_differences(const Recipe& before, const Recipe& after);

struct ArmRecord {
  std::string name;
  Recipe recipe;
  fs::path experiment;  // the file that started this arm; empty if not recorded
};

/// The content of RUN/run.json. Workers and reports read only this, never the experiment file.
struct RunRecord {
  fs::path folder;
  tasks::Samples samples;
  std::vector<folds::Split> splits;  // one for each repeat
  std::vector<ArmRecord> arms;
  std::map<FoldKey, Recipe> amendments;  // folds whose recipe differs from their arm's
  int first_format = run_format;         // the format in which the run was begun

  /// The settings that all arms share.
  const settings::Settings& shared() const { return arms.front().recipe.settings; }
  const ArmRecord* find_arm(const std::string& name) const;
  const Recipe& recipe_of(const FoldKey& key) const;
  FoldFiles files_of(const FoldKey& key) const { return {folder, key}; }
  /// The folds: arm by arm, then by repeat and fold.
  std::vector<FoldKey> keys() const;
  /// Like keys(), and with folds.final each arm's final model follows its folds.
  std::vector<FoldKey> keys_with_finals() const;
  std::vector<FoldKey> folds_of(const std::string& arm) const;
  /// The fold's trials, one for each [tune] candidate. They are trained before the fold itself. A final
  /// model has none.
  std::vector<FoldKey> trials_of(const FoldKey& key) const;

  void write() const;
  static std::optional<RunRecord> read_if_present(const fs::path& folder);
  /// Throws InputError if the folder holds no run.
  static RunRecord read(const fs::path& folder);
};

/// A fold's predictions.json. Reading throws InputError if the file is missing.
Json outputs_to_json(const tasks::Samples& samples, const tasks::Outputs& outputs);
tasks::Outputs outputs_from_json(const tasks::Samples& samples, const Json& saved);
tasks::Outputs read_outputs(const RunRecord& run, const FoldKey& key);

}  // namespace cleanfold::records
