#include "records/tuning.hpp"

#include <fmt/format.h>

#include "settings/schema.hpp"

namespace cleanfold {

Json choose_candidate(const RunRecord& run, const FoldKey& key) {
  const Recipe& recipe = run.recipe_of(key);
  if (key.is_trial() || recipe.tune.empty()) return nullptr;
  const std::string& metric = recipe.settings.train.monitor;
  Json tuned = {{"chosen", nullptr}, {"metric", metric}, {"candidates", Json::array()}};
  double best = NAN;
  for (const FoldKey& trial : run.trials_of(key)) {
    const FoldFiles files = run.files_of(trial);
    if (!is_settled(files)) {
      throw InputError(
          fmt::format("no candidate can be chosen, as trial {} has not ended; see {}, and run again",
                      trial.trial, display_path(files.log)));
    }
    const double value = number_or_nan(read_json(files.result).at("metrics").value(metric, Json()));
    tuned["candidates"].push_back({{"settings", recipe.tune[trial.trial]}, {"value", value}});
    if (std::isnan(value) || (lower_is_better(metric) ? value >= best : value <= best)) continue;
    best = value;
    tuned["chosen"] = recipe.tune[trial.trial];
  }
  if (std::isnan(best)) {
    throw InputError(fmt::format(
        "no candidate of [tune] has a {} on the validation split: each failed, or it is undefined there; see "
        "{}, and change [tune] or train.monitor",
        metric, display_path(run.files_of(run.trials_of(key).front()).result)));
  }
  return tuned;
}

void resolve_training_defaults(Settings::Train& train) {
  if (train.select == "auto") train.select = train.patience ? "best" : "last";
  if (!train.weight_decay) train.weight_decay = train.optimizer == "adamw" ? 0.01 : 0;
}

Settings with_candidate(Settings settings, const Json& candidate) {
  for (const auto& [key, value] : candidate.items()) find_declaration(key)->field.set(settings, value);
  resolve_training_defaults(settings.train);
  return settings;
}

Settings settings_of(const Recipe& recipe, const FoldKey& key, const Json& tuned) {
  if (key.is_trial()) return with_candidate(recipe.settings, recipe.tune.at(key.trial));
  return tuned.is_null() ? recipe.settings : with_candidate(recipe.settings, tuned.at("chosen"));
}

FoldRows rows_of(const RunRecord& run, const FoldKey& key, const Settings& settings) {
  Settings asked = settings;
  if (key.is_trial()) asked.train.select = "best";  // any reason for a validation split draws the same one
  FoldRows rows =
      rows_of_fold(run.samples, run.splits.at(key.repeat), asked, {settings.seed, key.repeat, key.fold});
  if (key.is_trial()) rows.held_out = rows.validation;
  return rows;
}

}  // namespace cleanfold
