#include "records/final_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "folds/thresholds.hpp"
#include "records/tuning.hpp"

namespace cleanfold::records {
namespace {

// A fold that failed for a numeric reason has made no choice, and never will.
std::vector<FoldResult> deciding_folds(const RunRecord& run, const FoldKey& key) {
  std::vector<FoldResult> done;
  for (const FoldKey& fold : awaited_folds(run, key)) {
    FoldResult result = read_result(run.files_of(fold));
    if (!is_settled(result)) {
      throw InputError(fmt::format(
          "the final model needs the choices of {}, which has not finished; see {}, and run again",
          fold.name(), display_path(run.files_of(fold).log)));
    }
    if (result.is_done()) done.push_back(std::move(result));
  }
  if (!done.empty()) return done;
  throw InputError(fmt::format(
      R"(the final model needs the choices of the folds, and every fold of arm "{}" failed; amend them first)",
      key.arm));
}

bool has_chosen(const FoldResult& fold, const Json& candidate) {
  return fold.tuned && fold.tuned->chosen == candidate;
}

// NaN if the candidate failed in some fold. An amended fold may have other candidates, or another metric.
double mean_validation_score(const std::vector<FoldResult>& folds, const Json& candidate,
                             const std::string& metric) {
  double sum = 0;
  int count = 0;
  for (const FoldResult& fold : folds) {
    if (!fold.tuned || fold.tuned->metric != metric) continue;
    const auto tried = std::ranges::find(fold.tuned->candidates, candidate, &Tuning::Candidate::settings);
    if (tried == fold.tuned->candidates.end()) continue;
    sum += tried->value;
    ++count;
  }
  return count == 0 ? NAN : sum / count;
}

Tuning count_votes(const std::vector<FoldResult>& folds, const Recipe& recipe) {
  Tuning tuned{.metric = recipe.settings.train.monitor};
  const double sign = tasks::lower_is_better(tuned.metric) ? -1 : 1;
  std::pair<std::ptrdiff_t, double> best(0, INFINITY);  // so that a candidate needs a vote to win
  for (const Json& candidate : recipe.tune) {
    const double mean = mean_validation_score(folds, candidate, tuned.metric);
    tuned.candidates.push_back({candidate, mean});
    const std::pair<std::ptrdiff_t, double> standing(
        std::ranges::count_if(folds, [&](const FoldResult& fold) { return has_chosen(fold, candidate); }),
        std::isnan(mean) ? -HUGE_VAL : sign * mean);
    if (standing <= best) continue;
    best = standing;
    tuned.chosen = candidate;
  }
  if (best.first > 0) return tuned;
  throw InputError(
      "no fold chose one of the final model's candidates of [tune]; give it the folds' candidates with "
      "--amend "
      "--fold final");
}

int median_rounded_up(std::vector<int> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2] + 1) / 2;
}

}  // namespace

std::vector<FoldKey> awaited_folds(const RunRecord& run, const FoldKey& key) {
  if (!key.is_final()) return {};
  const Recipe& recipe = run.recipe_of(key);
  return recipe.tune.empty() && !recipe.settings.has_validation_split() ? std::vector<FoldKey>()
                                                                        : run.folds_of(key.arm);
}

Tuning majority_candidate(const RunRecord& run, const FoldKey& key) {
  return count_votes(deciding_folds(run, key), run.recipe_of(key));
}

std::optional<FinalChoices> final_choices(const RunRecord& run, const FoldKey& key) {
  if (awaited_folds(run, key).empty()) return std::nullopt;
  const Recipe& recipe = run.recipe_of(key);
  std::vector<FoldResult> folds = deciding_folds(run, key);
  FinalChoices choices{.folds = folds.size()};
  settings::Settings settings = recipe.settings;
  if (!recipe.tune.empty()) {
    choices.candidate = count_votes(folds, recipe).chosen;
    settings = with_candidate(settings, choices.candidate);
    // The best epoch of another candidate, such as a higher rate, says little about this one.
    std::erase_if(folds, [&](const FoldResult& fold) { return !has_chosen(fold, choices.candidate); });
    choices.votes = folds.size();
  }
  std::vector<MaskInference> inferences;
  for (const FoldResult& fold : folds) inferences.push_back(fold.inference.value_or(MaskInference()));
  if (settings.predict.chooses_components()) choices.largest_component = majority_of_components(inferences);
  if (settings.metrics.threshold.needs_validation()) {
    std::vector<std::vector<double>> thresholds;
    for (const FoldResult& fold : folds) thresholds.push_back(fold.thresholds);
    choices.thresholds = folds::mean_thresholds(thresholds);
  }
  if (!settings.validates()) return choices;
  for (const FoldResult& fold : folds)
    choices.fold_epochs.push_back(fold.training ? fold.training->scored_epoch : settings.train.epochs);
  // Amended folds may have trained beyond the end of this schedule.
  choices.epochs =
      std::min(median_rounded_up(choices.fold_epochs), settings.train.steps.value_or(settings.train.epochs));
  return choices;
}

bool choices_have_changed(const RunRecord& run, const FoldKey& key, const FinalChoices& used) {
  try {
    const FinalChoices now = final_choices(run, key).value_or(FinalChoices());
    return now.candidate != used.candidate || now.epochs != used.epochs ||
           now.largest_component != used.largest_component || now.thresholds != used.thresholds;
  } catch (const InputError&) {
    return false;  // a run in .discarded/ may hold a final model without its folds
  }
}

}  // namespace cleanfold::records
