#include "records/identity.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "records/final_model.hpp"
#include "settings/schema.hpp"

namespace cleanfold::records {
namespace {

using Differences = std::vector<std::string>;

// The hashes that all folds of a run share. They are slow to compute.
struct RunHashes {
  explicit RunHashes(const RunRecord& run) {
    const tasks::Samples& s = run.samples;
    samples =
        hash_bytes(json_line(Json::array({s.ids, s.groups, s.labels, s.classes, s.positive, s.targets})));
    for (const folds::Split& split : run.splits) splits.push_back(hash_bytes(json_line(split)));
  }

  std::string samples;
  std::vector<std::string> splits;
};

Json place_of(const FoldKey& key) {
  return {{"repeat", key.repeat},
          {"fold", Json(key).at("fold")},
          {"trial", key.is_trial() ? Json(key.trial) : Json()}};
}

// Neutral settings are copied from `present`, because they decide which other settings are used.
Recipe recipe_in(const Json& identity, const Recipe& present) {
  Json values = identity.at("settings");
  for (const settings::Declaration& declaration : settings::declarations()) {
    if (declaration.neutral) values[declaration.key()] = declaration.field.get(present.settings);
  }
  Recipe recipe{.settings = settings::settings_from_json(values),
                .hashes = identity.at("hashes"),
                .tune = identity.at("tune").get<std::vector<Json>>()};
  recipe.settings.tuned = !recipe.tune.empty();
  return recipe;
}

Differences compare(const RunRecord& run, const RunHashes& hashes, const FoldKey& key, const Json& stored) {
  if (stored.is_null()) return run.first_format == 1 ? Differences() : Differences{"it names no origin"};
  const Recipe& recipe = run.recipe_of(key);
  Differences differences = settings::describe(recipe_differences(recipe_in(stored, recipe), recipe));
  if (stored.at("samples") != hashes.samples) differences.emplace_back("other samples, labels or groups");
  if (stored.at("split") != hashes.splits.at(key.repeat)) differences.emplace_back("another split");
  if (stored.at("place") != place_of(key)) differences.emplace_back("another fold's");
  if (stored.contains("choices") && choices_have_changed(run, key, stored.at("choices")))
    differences.emplace_back("other choices than the folds have made");
  return differences;
}

bool holds_out_the_fold(const RunRecord& run, const FoldKey& key, std::vector<int> rows) {
  const folds::Split& split = run.splits.at(key.repeat);
  std::vector<int> expected;
  for (int row = 0; row < std::ssize(split); ++row) {
    if (split[row] == key.fold) expected.push_back(row);
  }
  std::ranges::sort(rows);
  return rows == expected;
}

Differences compare_result(const RunRecord& run, const RunHashes& hashes, const FoldKey& key) {
  const FoldFiles files = run.files_of(key);
  const FoldResult result = read_result(files);
  if (!is_settled(result)) return {};
  const Json identity = result.training ? result.training->identity : Json();
  Differences differences = compare(run, hashes, key, identity);
  if (!differences.empty() || !fs::exists(files.predictions)) return differences;
  if (!belongs_to(files.predictions, result)) return {"predictions.json is not that of its result.json"};
  if (identity.is_null() && !holds_out_the_fold(run, key, read_outputs(run, key).rows))
    return {"another split"};
  return {};
}

std::string remedy_for(const FoldKey& key) {
  return fmt::format("Put the fold's own files back, or train it again with --restart --arm {} --fold {}",
                     key.arm, fold_label(key.fold));
}

}  // namespace

Json identity_of(const RunRecord& run, const FoldKey& key, const std::optional<FinalChoices>& choices) {
  const Recipe& recipe = run.recipe_of(key);
  const RunHashes hashes(run);
  Json settings = Json::object();
  for (const settings::Declaration& declaration : settings::declarations()) {
    if (!declaration.neutral) settings[declaration.key()] = declaration.field.get(recipe.settings);
  }
  Json identity = {
      {"place", place_of(key)},  {"samples", hashes.samples}, {"split", hashes.splits.at(key.repeat)},
      {"hashes", recipe.hashes}, {"tune", recipe.tune},       {"settings", settings}};
  if (choices) identity["choices"] = *choices;
  return identity;
}

std::map<std::string, std::string> hashes_of_outputs(const FoldFiles& files) {
  std::map<std::string, std::string> hashes;
  for (const fs::path& file : {files.predictions, files.model}) {
    if (fs::exists(file)) hashes[file.filename().string()] = hash_file(file);
  }
  return hashes;
}

bool belongs_to(const fs::path& file, const FoldResult& result) {
  const auto hash = result.files.find(file.filename().string());
  return hash == result.files.end() || hash->second == hash_file(file);
}

void check_identity(const RunRecord& run, const FoldKey& key, const Json& stored, const fs::path& source) {
  const Differences differences = compare(run, RunHashes(run), key, stored);
  if (differences.empty()) return;
  throw InputError(fmt::format("{} was not made for this run ({}). {}", display_path(source),
                               list_some(differences, 4), remedy_for(key)));
}

void check_results(const RunRecord& run, const std::vector<FoldKey>& keys) {
  const RunHashes hashes(run);
  Problems problems;
  for (const FoldKey& fold : keys) {
    std::vector<FoldKey> parts = run.trials_of(fold);
    parts.insert(parts.begin(), fold);
    for (const FoldKey& key : parts) {
      const Differences differences = compare_result(run, hashes, key);
      if (differences.empty()) continue;
      problems.error(fmt::format("{} holds a result that was not made for this run ({}). {}",
                                 display_path(run.files_of(key).folder), list_some(differences, 4),
                                 remedy_for(key)));
      break;
    }
  }
  problems.throw_if_errors();
}

}  // namespace cleanfold::records
