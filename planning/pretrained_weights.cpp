#include "planning/pretrained_weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "checkpoints/hub/hub.hpp"
#include "checkpoints/provenance.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::array stage_keys = {"model.channels", "model.strides", "model.kernels", "model.blocks",
                                   "model.variant"};

bool continues(const records::Recipe& recipe, const records::Recipe& begun) {
  return !begun.weights.empty() &&
         begun.hashes.at("model.pretrained") == recipe.hashes.at("model.pretrained") &&
         begun.settings.preprocess.normalize == recipe.settings.preprocess.normalize;
}

// The value of model.arch for the network that a config describes. Empty if there is none.
std::string arch_for(const checkpoints::WeightsConfig& config, const std::string& source) {
  if (config.architecture.empty() || config.architecture.find(' ') != std::string::npos) return "";
  if (config.library == "timm") return "timm:" + config.architecture;
  if (!checkpoints::is_on_hub(source))
    return "transformers:" +
           (fs::is_directory(source) ? fs::path(source) : fs::path(source).parent_path()).string();
  const std::vector<std::string> parts = split(source, '/');  // hf:, nothing, the owner and the name
  return fmt::format("transformers:{}/{}", parts.at(2), parts.at(3).substr(0, parts.at(3).find('@')));
}

// Whether weights that fit a library's network are known to be those of a variant of it.
bool is_other_network(const checkpoints::WeightsConfig& config, const std::string& arch) {
  const std::string name = arch.substr(arch.find(':') + 1);
  const std::string untagged = lower(name.substr(0, name.find('.')));
  const std::string theirs = config.architecture.substr(0, config.architecture.find_first_of(". "));
  return config.library == "timm" && theirs != untagged &&
         checkpoints::kinship(config.architecture, untagged) != checkpoints::Kinship::same;
}

// No statistics of photographs can be right for weights that were trained on scans.
void scale_for_3d_weights(const std::string& arm, records::Recipe& recipe, ArmFacts& facts) {
  const bool has_window = !recipe.settings.preprocess.window.empty();
  if (has_window) {
    recipe.weights_config = {{"mean", {0.0}}, {"std", {1.0}}};
  } else {
    recipe.settings.preprocess.normalize.all = "sample";
  }
  facts.notes.push_back(
      fmt::format("{}: the weights are for volumes and name no scale, so {}", arm,
                  has_window ? "preprocess.window becomes 0 to 1, as is usual for CT"
                             : "each sample is standardised, as MedicalNet and nnU-Net do for MRI"));
}

// Returns whether the config belongs to these weights. Their tensors are already known to fit the model.
bool check_architecture(const settings::Arm& arm, const settings::Settings& settings,
                        const checkpoints::WeightsConfig& config, ArmFacts& facts, Problems& problems) {
  const std::string& architecture = config.architecture;
  if (architecture.empty()) return true;
  const settings::Settings::Model& model = settings.model;
  if (!settings::architecture_of(settings).built_in && model.file.empty()) {
    if (model.backbone.empty() && is_other_network(config, model.arch)) {
      problems.error(fmt::format(
          R"({}: the weights' config.json is for {}, which may compute something else with the same tensors; set )"
          R"(model.arch = "timm:{}")",
          arm.where("model.pretrained"), architecture, architecture.substr(0, architecture.find(' '))));
    }
    return true;
  }
  if (!model.file.empty()) {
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
  const std::string arch = arch_for(config, model.pretrained);
  problems.error(fmt::format(
      "{}: expected weights of a plain {}, but their config.json is for {}, which computes "
      "something else with the same tensors. Use weights of {}, or {}{}",
      arm.where("model.pretrained"), network, architecture, network,
      arch.empty() ? "give that network as model.file" : fmt::format(R"(set model.arch = "{}")", arch),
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

const checkpoints::WeightsConfig& PretrainedWeights::config_of(const std::string& source) {
  std::optional<checkpoints::WeightsConfig>& cached = sources_.at(source).config;
  return cached ? *cached : cached.emplace(checkpoints::read_weights_config(source));
}

std::string PretrainedWeights::remedy(const settings::Settings& settings, const std::string& from_tensors) {
  const std::string arch = arch_for(config_of(settings.model.pretrained), settings.model.pretrained);
  const bool is_submodule = from_tensors.starts_with("model.backbone");
  if (!arch.empty() && arch != settings.model.arch && !is_submodule)
    return fmt::format(R"(. These weights are for model.arch = "{}")", arch);
  if (!from_tensors.empty() && from_tensors != fmt::format(R"(model.arch = "{}")", settings.model.arch))
    return ". These weights are for " + from_tensors;
  return ". Set model.arch and model.args to the network that the weights come from, or model.backbone to "
         "the submodule that they are for";
}

void PretrainedWeights::configure(const settings::Arm& arm, bool may_scale,
                                  const std::vector<const records::Recipe*>& begun, records::Recipe& recipe,
                                  ArmFacts& facts, Problems& problems) {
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
  const checkpoints::WeightsConfig& config = config_of(settings.model.pretrained);
  for (const std::string& file : config.ignored)
    facts.notes.push_back(
        fmt::format("{}: {} is not timm's or transformers', and is ignored", arm.name, file));
  if (check_architecture(arm, settings, config, facts, problems)) recipe.weights_config = config.statistics;
  if (may_scale && recipe.exported && facts.has_3d_weights && recipe.weights_config.is_null() &&
      config.failure.empty())
    scale_for_3d_weights(arm.name, recipe, facts);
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

bool leaves_stages_open(const settings::Arm& arm) {
  return std::ranges::none_of(stage_keys, [&](const char* key) { return arm.origins.contains(key); });
}

void warn_of_unlike_unets(const std::vector<settings::Arm>& asked,
                          const std::vector<records::ArmRecord>& resolved, Problems& problems) {
  std::set<std::string> networks;
  std::string pretrained;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const settings::Settings& settings = resolved[i].recipe.settings;
    const bool is_spelt_out = asked[i].origins.contains("model.encoder") &&
                              (settings::backbone_of(settings).is_resnet() || !leaves_stages_open(asked[i]));
    if (!settings::architecture_of(settings).has_encoder || is_spelt_out || settings.model.encoder == "auto")
      continue;
    std::string lines = "model.encoder = " + settings::toml_value(settings.model.encoder);
    for (const char* key : stage_keys) {
      const settings::Declaration& declaration = *settings::find_declaration(key);
      const Json value = declaration.field.get(settings);
      if (value != declaration.field.get(asked[i].settings))
        lines += fmt::format(", {} = {}", key, settings::toml_value(value));
    }
    networks.insert(lines);
    if (!settings.model.pretrained.empty()) pretrained = lines;
  }
  if (networks.size() < 2 || pretrained.empty()) return;
  problems.warn(fmt::format(
      "the arms' U-Nets differ, as each follows its weights; to compare pretraining alone, set {} for all",
      pretrained));
}

void refuse_nnunets_own_data(const settings::Arm& arm, const std::string& dataset, Problems& problems) {
  const fs::path& path = arm.settings.data.path;
  if (dataset.empty() || std::count(path.begin(), path.end(), fs::path(dataset)) == 0) return;
  problems.error(
      fmt::format("{}: nnU-Net trained these weights on {}, and data.path is that data set, so they have "
                  "seen held-out cases. Use weights from other data; if these are other cases, give their "
                  "folder another name",
                  arm.where("model.pretrained"), dataset));
}

}  // namespace cleanfold::planning
