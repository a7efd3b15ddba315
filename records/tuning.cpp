#include "records/tuning.hpp"

#include <fmt/format.h>

#include "records/final_model.hpp"
#include "settings/schema.hpp"

namespace cleanfold::records {
namespace {

settings::Settings without_validation(settings::Settings settings) {
  settings.train.patience.reset();
  settings.train.select = "last";
  if (settings.predict.chooses_components()) settings.predict.largest_component = "never";
  if (settings.metrics.threshold.needs_validation()) settings.metrics.threshold = {};
  return settings;
}

}  // namespace

std::optional<Tuning> choose_candidate(const RunRecord& run, const FoldKey& key) {
  const Recipe& recipe = run.recipe_of(key);
  if (key.is_trial() || recipe.tune.empty()) return std::nullopt;
  if (key.is_final()) return majority_candidate(run, key);
  const std::string& metric = recipe.settings.train.monitor;
  Tuning tuned{.metric = metric};
  double best = NAN;
  for (const FoldKey& trial : run.trials_of(key)) {
    const FoldFiles files = run.files_of(trial);
    const FoldResult result = read_result(files);
    if (!is_settled(result)) {
      throw InputError(
          fmt::format("no candidate can be chosen, as trial {} has not ended; see {}, and run again",
                      trial.trial, display_path(files.log)));
    }
    const double value = tasks::value_of(result.metrics, metric);
    tuned.candidates.push_back({recipe.tune[trial.trial], value});
    if (std::isnan(value) || (tasks::lower_is_better(metric) ? value >= best : value <= best)) continue;
    best = value;
    tuned.chosen = recipe.tune[trial.trial];
  }
  if (std::isnan(best)) {
    throw InputError(fmt::format(
        "no candidate of [tune] has a {} on the validation split: each failed, or it is undefined there; see "
        "{}, and change [tune] or train.monitor",
        metric, display_path(run.files_of(run.trials_of(key).front()).result)));
  }
  return tuned;
}

settings::Settings with_candidate(settings::Settings settings, const Json& candidate) {
  for (const auto& [key, value] : candidate.items())
    settings::find_declaration(key)->field.set(settings, value);
  settings.train.resolve_defaults();
  return settings;
}

settings::Settings settings_of(const Recipe& recipe, const FoldKey& key, const std::optional<Tuning>& tuned) {
  if (key.is_trial()) return with_candidate(recipe.settings, recipe.tune.at(key.trial));
  const settings::Settings settings =
      tuned ? with_candidate(recipe.settings, tuned->chosen) : recipe.settings;
  return key.is_final() ? without_validation(settings) : settings;
}

folds::FoldRows rows_of(const RunRecord& run, const FoldKey& key, const settings::Settings& settings) {
  settings::Settings asked = key.is_final() ? without_validation(settings) : settings;
  if (key.is_trial()) asked.train.select = "best";  // forces a validation split; it is always the same one
  folds::FoldRows rows = folds::rows_of_fold(run.samples, run.splits.at(key.repeat), asked,
                                             {settings.seed, key.repeat, key.fold});
  if (key.is_trial()) rows.held_out = rows.validation;
  return rows;
}

}  // namespace cleanfold::records
