#include "records/run_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/permissions.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::records {
namespace {

Json features_to_json(const std::vector<tasks::Feature>& features) {
  Json json = Json::array();
  for (const tasks::Feature& feature : features) {
    json.push_back({{"name", feature.name}});
    if (!feature.categories.empty()) json.back()["categories"] = feature.categories;
  }
  return json;
}

std::vector<tasks::Feature> features_from_json(const Json& json) {
  std::vector<tasks::Feature> features;
  for (const Json& feature : json)
    features.push_back({feature.at("name"), feature.value("categories", std::vector<std::string>())});
  return features;
}

Json recipe_to_json(const Recipe& recipe, const fs::path& run) {
  // A cache inside the run directory gets a relative path, so that the directory can be moved.
  const auto place = [&](const fs::path& file) {
    const fs::path inside = file.lexically_relative(run);
    return (inside.empty() || *inside.begin() == ".." ? file : inside).string();
  };
  return {{"settings", settings::settings_to_json(recipe.settings)},
          {"automatic_precision", recipe.automatic_precision},
          {"cache", place(recipe.cache)},
          {"masks", place(recipe.masks)},
          {"edges", place(recipe.edges)},
          {"features", features_to_json(recipe.features)},
          {"covariates", features_to_json(recipe.covariates.features)},
          {"covariates_cache", place(recipe.covariates.cache)},
          {"weights", recipe.weights.string()},
          {"weights_config", recipe.weights_config},
          {"hashes", recipe.hashes},
          {"tune", recipe.tune},
          {"spacings", recipe.spacings},
          {"exported", recipe.exported ? Json(*recipe.exported) : Json()},
          {"exported_graphs", place(recipe.exported ? recipe.exported->graphs : "")},
          {"exported_weights", place(recipe.exported ? recipe.exported->weights : "")}};
}

Recipe recipe_from_json(const Json& json, const fs::path& run) {
  const auto place = [&](const char* key) {
    const std::string file = json.value(key, "");
    return file.empty() ? fs::path() : run / file;
  };
  settings::Settings settings = settings::settings_from_json(json.at("settings"));
  settings.tuned = !json.at("tune").empty();
  std::optional<ModelExport> exported;
  read_field(json, "exported", exported);
  if (exported)
    std::tie(exported->graphs, exported->weights) =
        std::pair(place("exported_graphs"), place("exported_weights"));
  return {std::move(settings),
          json.at("automatic_precision"),
          place("cache"),
          place("masks"),
          place("edges"),
          features_from_json(json.at("features")),
          json.at("weights").get<std::string>(),
          json.at("weights_config"),
          json.at("hashes"),
          json.at("tune").get<std::vector<Json>>(),
          std::move(exported),
          json.value("spacings", std::vector<std::vector<double>>()),
          {features_from_json(json.value("covariates", Json::array())), place("covariates_cache")}};
}

RunRecord record_from_json(const Json& json, const fs::path& folder) {
  const Json& samples = json.at("samples");
  RunRecord record{folder,
                   {samples.at("ids"),
                    samples.at("groups"),
                    samples.at("labels"),
                    samples.at("classes"),
                    samples.at("positive"),
                    &tasks::task_named(samples.at("task").get<std::string>()),
                    {},
                    samples.at("nodes")},
                   json.at("splits")};
  for (const Json& target : samples.at("targets")) record.samples.targets.push_back(number_or_nan(target));
  record.samples.first_of_group = samples.value("first_of_group", std::vector<int>());
  record.samples.first_copy = samples.value("first_copy", std::vector<int>());
  for (const Json& region : samples.value("regions", Json::array()))
    record.samples.regions.push_back({region.at("name"), region.at("classes")});
  record.first_format = json.value("first_format", 1);
  for (const Json& arm : json.at("arms")) {
    const fs::path experiment = arm.value("experiment", "");
    record.arms.push_back({arm.at("name"), recipe_from_json(arm, folder),
                           experiment.empty() ? experiment : (folder / experiment).lexically_normal()});
  }
  for (const Json& fold : json.at("amendments")) record.amendments[fold] = recipe_from_json(fold, folder);
  if (!record.arms.empty()) record.samples.group_rules = record.shared().group_rules();
  return record;
}

}  // namespace

bool Recipe::standardizes_targets() const {
  return exported ? exported->standardizes_targets : settings::architecture_of(settings).built_in;
}

bool Recipe::brings_weights() const {
  return (exported ? exported->brings_weights : settings::architecture_of(settings).brings_weights) &&
         !settings.model.reinitialize.all;
}

void verify_model_file(const Recipe& recipe) {
  const fs::path file = recipe.model_file();
  if (file.empty()) return;
  const bool there = fs::is_regular_file(file);
  if (there && hash_file(file) == (recipe.exported ? file.stem().string() : recipe.hashes.at("model.file")))
    return;
  throw InputError(fmt::format(
      "{}: {} {} since the run began; put it back, on a file system that every node sees{}",
      settings::network_key(recipe.settings), display_path(file), there ? "has changed" : "is gone",
      recipe.exported ? ", or repeat `cleanfold run` where Python is installed" : ""));
}

std::vector<settings::Difference> recipe_differences(const Recipe& before, const Recipe& after) {
  std::vector<settings::Difference> differences =
      settings::result_differences(before.settings, after.settings);
  if (before.tune != after.tune)
    differences.push_back(settings::Difference::between("tune", before.tune, after.tune));
  std::set<std::string> keys;
  for (const auto& entry : before.hashes) keys.insert(entry.first);
  for (const auto& entry : after.hashes) keys.insert(entry.first);
  for (const auto& key : keys) {
    const bool had = before.hashes.contains(key);
    const bool has = after.hashes.contains(key);
    if (had && has && before.hashes.at(key) == after.hashes.at(key)) continue;
    const settings::Field& field = settings::find_declaration(key == "data" ? "data.path" : key)->field;
    const Json was = field.get(before.settings);
    const Json now = field.get(after.settings);
    differences.push_back(was == now
                              ? settings::Difference{key, fmt::format("what is read from {} has changed",
                                                                      settings::toml_value(now))}
                              : settings::Difference::between(key, was, now));
  }
  if (differences.empty() && before.exported && after.exported &&
      (before.exported->graphs.filename() != after.exported->graphs.filename() ||
       before.exported->weights.filename() != after.exported->weights.filename())) {
    differences.push_back({settings::network_key(after.settings),
                           fmt::format("{} was exported with {}, and Python now exports another network",
                                       settings::network_name(after.settings),
                                       settings::toml_value(before.exported->versions))});
  }
  return differences;
}

const ArmRecord* RunRecord::find_arm(const std::string& name) const {
  const auto arm = std::ranges::find(arms, name, &ArmRecord::name);
  return arm == arms.end() ? nullptr : &*arm;
}

const Recipe& RunRecord::recipe_of(const FoldKey& key) const {
  if (const auto amended = amendments.find({key.arm, key.repeat, key.fold}); amended != amendments.end())
    return amended->second;
  if (const ArmRecord* arm = find_arm(key.arm)) return arm->recipe;
  throw InputError(fmt::format("{} has no arm \"{}\"", display_path(folder), key.arm));
}

std::vector<FoldKey> RunRecord::keys() const {
  std::vector<FoldKey> keys = keys_with_finals();
  std::erase_if(keys, [](const FoldKey& key) { return key.is_final(); });
  return keys;
}

std::vector<FoldKey> RunRecord::keys_with_finals() const {
  std::vector<FoldKey> keys;
  for (const ArmRecord& arm : arms) {
    std::ranges::move(folds_of(arm.name), std::back_inserter(keys));
    if (shared().folds.final) keys.push_back(FoldKey::final_of(arm.name));
  }
  return keys;
}

std::vector<FoldKey> RunRecord::folds_of(const std::string& arm) const {
  std::vector<FoldKey> keys;
  for (int repeat = 0; repeat < std::ssize(splits); ++repeat) {
    for (int fold = 0, folds = folds::fold_count(splits[repeat]); fold < folds; ++fold)
      keys.push_back({arm, repeat, fold});
  }
  return keys;
}

std::vector<FoldKey> RunRecord::trials_of(const FoldKey& key) const {
  std::vector<FoldKey> trials;
  if (key.is_final()) return trials;
  for (int trial = 0; trial < std::ssize(recipe_of(key).tune); ++trial)
    trials.push_back({key.arm, key.repeat, key.fold, trial});
  return trials;
}

void RunRecord::write() const {
  Json json = {{"format", run_format},
               {"first_format", first_format},
               {"arms", Json::array()},
               {"amendments", Json::array()}};
  for (const ArmRecord& arm : arms) {
    // Relative, so that a project can be moved or copied with its runs.
    const Json head = {{"name", arm.name},
                       {"experiment", arm.experiment.lexically_relative(folder).string()}};
    json["arms"].emplace_back(head).update(recipe_to_json(arm.recipe, folder));
  }
  for (const auto& [key, recipe] : amendments)
    json["amendments"].emplace_back(key).update(recipe_to_json(recipe, folder));
  json["samples"] = {{"ids", samples.ids},           {"groups", samples.groups},
                     {"labels", samples.labels},     {"classes", samples.classes},
                     {"positive", samples.positive}, {"task", samples.task->name},
                     {"targets", samples.targets},   {"nodes", samples.nodes}};
  json["samples"]["first_of_group"] = samples.first_of_group;
  json["samples"]["first_copy"] = samples.first_copy;
  for (const tasks::Region& region : samples.regions)
    json["samples"]["regions"].push_back({{"name", region.name}, {"classes", region.classes}});
  json["splits"] = splits;
  write_atomically(folder / "run.json", json_line(json) + '\n');
}

std::optional<RunRecord> RunRecord::read_if_present(const fs::path& folder) {
  const fs::path file = folder / "run.json";
  const auto json = read_json_if_present(file);
  if (!json) return std::nullopt;
  // run.json stands in for the data's permissions, because it was written after all the data was read.
  permissions::add_source(file);
  try {
    if (json->at("format").get<int>() > run_format) {
      throw InputError(
          fmt::format("{} has format {}, and cleanfold {} reads up to format {}; use a newer cleanfold",
                      display_path(file), json->at("format").dump(), version(), run_format));
    }
    RunRecord record = record_from_json(*json, fs::weakly_canonical(fs::absolute(folder)));
    permissions::add_source(record.shared().data.path);  // its permissions may be stricter by now
    return record;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{} is damaged or not cleanfold's ({}); give another folder with --out",
                                 display_path(file), error.what()));
  }
}

RunRecord RunRecord::read(const fs::path& folder) {
  if (auto record = read_if_present(folder)) return *std::move(record);
  const fs::path guess = "runs" / folder.stem();
  throw InputError(
      fmt::format("{} is no run directory: it has no run.json{}", display_path(folder),
                  fs::exists(guess / "run.json") ? fmt::format(" (did you mean {}?)", guess.string()) : ""));
}

}  // namespace cleanfold::records
