#include "planning/pretrained_weights.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "checkpoints/hub/hub.hpp"
#include "checkpoints/provenance.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::planning {
namespace {

bool continues(const records::Recipe& recipe, const records::Recipe& begun) {
  return !begun.weights.empty() &&
         begun.hashes.at("model.pretrained") == recipe.hashes.at("model.pretrained") &&
         begun.settings.preprocess.normalize == recipe.settings.preprocess.normalize;
}

// Returns whether the config belongs to these weights. Their tensors are already known to fit the model.
bool check_architecture(const settings::Arm& arm, const settings::Settings& settings,
                        const std::string& architecture, ArmFacts& facts, Problems& problems) {
  if (architecture.empty()) return true;
  const settings::Settings::Model& model = settings.model;
  if (!settings::architecture_of(settings).built_in) {
    facts.notes.push_back(fmt::format(
        "{}: the weights' config.json is for {}, which model.file has to compute", arm.name, architecture));
    return true;
  }
  const std::string& network = settings::architecture_of(settings).has_encoder ? model.encoder : model.arch;
  const checkpoints::Kinship found = checkpoints::kinship(architecture, network);
  if (found == checkpoints::Kinship::same) return true;
  const bool on_hub = checkpoints::is_on_hub(model.pretrained);
  if (found == checkpoints::Kinship::unrelated && !on_hub) {
    facts.notes.push_back(
        fmt::format("{}: the config.json beside the weights is for {}, not {}, and is ignored", arm.name,
                    architecture, network));
    return false;
  }
  problems.error(fmt::format(
      "{}: expected weights of a plain {}, but their config.json is for {}, which computes "
      "something else with the same tensors. Use weights of {}, or give that network as model.file{}",
      arm.where("model.pretrained"), network, architecture, network,
      on_hub ? "" : "; if the config belongs to other weights, move one of the two"));
  return true;
}

}  // namespace

void PretrainedWeights::fetch(const std::string& source, records::Recipe& recipe) {
  if (!sources_.contains(source)) {
    const fs::path file = checkpoints::fetch_weights(source);
    sources_.emplace(source, Source{file, hash_file(file)});
  }
  recipe.weights = sources_.at(source).file;
  recipe.hashes["model.pretrained"] = sources_.at(source).hash;
}

void PretrainedWeights::configure(const settings::Arm& arm, const std::vector<const records::Recipe*>& begun,
                                  records::Recipe& recipe, ArmFacts& facts, Problems& problems) {
  // 0 parameters: the weights did not fit the model.
  if (recipe.weights.empty() || facts.parameters == 0) return;
  for (const records::Recipe* before : begun) {
    if (!continues(recipe, *before)) continue;
    recipe.weights_config = before->weights_config;
    return;
  }
  // Weights from a cleanfold fold store their own statistics, and have no config.
  if (checkpoints::read_metadata(recipe.weights).contains(checkpoints::scaling_key)) return;

  const settings::Settings& settings = recipe.settings;
  std::optional<checkpoints::WeightsConfig>& cached = sources_.at(settings.model.pretrained).config;
  const checkpoints::WeightsConfig& config =
      cached ? *cached : cached.emplace(checkpoints::read_weights_config(settings.model.pretrained));
  for (const std::string& file : config.ignored)
    facts.notes.push_back(
        fmt::format("{}: {} is not timm's or transformers', and is ignored", arm.name, file));
  if (check_architecture(arm, settings, config.architecture, facts, problems))
    recipe.weights_config = config.statistics;
  if (config.failure.empty()) return;
  if (settings.preprocess.normalize.all == "pretrained") {
    problems.error(
        fmt::format("{}: the normalisation that the weights expect is not known. {}. If it is ImageNet's, "
                    "you can also add: preprocess.normalize = \"imagenet\"",
                    arm.where("model.pretrained"), config.failure));
  } else if (config.architecture.empty()) {
    problems.warn(fmt::format("{}: the weights' architecture is not checked. {}",
                              arm.where("model.pretrained"), config.failure));
  }
}

std::vector<const records::Recipe*> begun_recipes(const std::optional<records::RunRecord>& earlier,
                                                  const RunOptions& options, const std::string& arm) {
  const records::ArmRecord* begun = earlier ? earlier->find_arm(arm) : nullptr;
  const bool restarts = options.restart && options.folds.empty() && std::ranges::count(options.arms, arm) > 0;
  if (!earlier || begun == nullptr || restarts) return {};
  std::vector recipes{&begun->recipe};
  for (const auto& [key, recipe] : earlier->amendments) {
    if (key.arm == arm) recipes.push_back(&recipe);
  }
  return recipes;
}

}  // namespace cleanfold::planning
