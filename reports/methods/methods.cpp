#include "reports/methods/methods.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "folds/leaks.hpp"
#include "folds/mixed_groups.hpp"
#include "records/tuning.hpp"
#include "reports/differences.hpp"
#include "reports/methods/recipe.hpp"
#include "reports/remarks.hpp"

namespace cleanfold::reports {
namespace {

using Words = std::vector<std::string>;

class Paragraph {
 public:
  void add(std::string clause) {
    if (clause.empty()) return;
    clause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(clause[0])));
    text_ += (text_.empty() ? "" : " ") + clause + '.';
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_once(Words& items, const std::string& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

// Merges clauses that differ in one word: "the rate was 0.1 or 0.2 throughout".
std::string either_of(Words clauses) {
  const bool optional = std::erase(clauses, "") > 0;
  if (clauses.empty()) return "";
  const std::string some = optional ? " for some candidates" : "";
  Words first = split(clauses[0], ' ');
  for (std::size_t place = 0; place < first.size(); ++place) {
    Words choices;
    for (const std::string& clause : clauses) {
      Words words = split(clause, ' ');
      if (words.size() != first.size()) break;
      const std::string own = std::exchange(words[place], first[place]);
      if (words == first) choices.push_back(own);
    }
    if (choices.size() < clauses.size()) continue;
    for (std::size_t i = 0; i + 1 < choices.size(); ++i)
      choices[i].resize(choices[i].find_last_not_of(",)") + 1);
    first[place] = in_words(choices, "or");
    return fmt::format("{}{}", fmt::join(first, " "), some);
  }
  return fmt::format("{}{}", fmt::join(clauses, ", or "), some);
}

std::string clause_of(const records::Recipe& recipe, const Clause& clause) {
  if (recipe.tune.empty()) return clause({recipe.settings, recipe});
  Words clauses;
  for (const Json& candidate : recipe.tune)
    add_once(clauses, clause({records::with_candidate(recipe.settings, candidate), recipe}));
  return either_of(clauses);
}

std::string tuning_of(const records::Recipe& recipe) {
  if (recipe.tune.empty()) return "";
  Words keys;
  for (const auto& entry : recipe.tune.front().items()) keys.push_back(entry.key());
  return fmt::format(
      "the values of {} were chosen anew in each fold, from {}, by the {} on a validation split of {:.4g}% "
      "of its training part (nested cross-validation)",
      in_words(keys), count_of(recipe.tune.size(), "candidate"),
      metric_in_words(recipe.settings.train.monitor), 100 * recipe.settings.folds.validation_fraction);
}

// Describes the settings that all arms share, then the settings specific to each set of arms.
std::string training(const records::RunRecord& run) {
  Paragraph paragraph;
  std::vector<std::pair<Words, Words>> particular;  // arms, and their clauses
  const auto add = [&](const auto& describe) {
    std::vector<std::pair<std::string, Words>> arms_of;
    for (const records::ArmRecord& arm : run.arms) {
      const std::string text = describe(arm.recipe);
      auto entry = std::ranges::find(arms_of, text, &std::pair<std::string, Words>::first);
      if (entry == arms_of.end()) entry = arms_of.insert(entry, {text, {}});
      entry->second.push_back('"' + arm.name + '"');
    }
    if (arms_of.size() == 1) return paragraph.add(arms_of.front().first);
    for (const auto& [text, arms] : arms_of) {
      if (text.empty()) continue;
      auto entry = std::ranges::find(particular, arms, &std::pair<Words, Words>::first);
      if (entry == particular.end()) entry = particular.insert(entry, {arms, {}});
      entry->second.push_back(text);
    }
  };
  for (const Clause& clause : recipe_clauses())
    add([&](const records::Recipe& recipe) { return clause_of(recipe, clause); });
  add(tuning_of);
  for (const auto& [arms, clauses] : particular)
    paragraph.add(fmt::format("in the arm{} {}, {}", arms.size() == 1 ? "" : "s", in_words(arms),
                              fmt::join(clauses, "; ")));
  return paragraph.text();
}

std::string splitting_of(const records::RunRecord& run) {
  const settings::Settings::Folds& folds = run.shared().folds;
  const std::string& strata = run.samples.task->stratified_by;
  const int count = folds::fold_count(run.splits.front());
  if (folds.leave_one_group_out) return fmt::format("leave-one-group-out cross-validation ({} folds)", count);
  std::string how;
  if (!folds.column.empty()) {
    how = fmt::format(", with the folds given in \"{}\"", folds.column);
  } else if (!folds.file.empty()) {
    how = ", with the folds given in " + folds.file.filename().string();
  } else if (folds.compatible == "nnunet") {
    how = ", with the folds that nnU-Net draws by default";
  } else if (folds.stratify && !strata.empty()) {
    how = ", stratified by " + strata;
  }
  return fmt::format("{}-fold cross-validation{}", count, how);
}

std::string data_and_folds(const records::RunRecord& run, const Summary& summary) {
  const settings::Settings& shared = run.shared();
  const auto& groups = summary.groups;
  Paragraph paragraph;
  paragraph.add(fmt::format("the task was {}, on {}{}", run.samples.task->describe(run.samples),
                            count_of(run.samples.size(), summary.graph ? "labelled node" : "sample"),
                            groups ? " in " + count_of(*groups, "group") : ""));
  paragraph.add(
      fmt::format("we used {}{}", splitting_of(run),
                  run.splits.size() > 1 ? fmt::format(", repeated {} times", run.splits.size()) : ""));
  const Words& leaks = summary.leaks;
  for (const std::string& leak : leaks) paragraph.add(folds::Leak{leak}.without_examples());
  if (const std::size_t sets = summary.copies.size(); sets > 0 && leaks.empty()) {
    paragraph.add(
        fmt::format("copies of {} were found by the correlation of their detail, and kept on one side "
                    "of every split",
                    count_of(sets, "image")));
  }
  if (groups &&
      std::ranges::none_of(leaks, [](const auto& leak) { return folds::Leak{leak}.is_of_groups(); })) {
    paragraph.add(fmt::format("no group{} was on both sides of a split",
                              shared.data.group.column.empty() ? "" : " (" + shared.data.group.column + ")"));
    if (const folds::MixedGroups mixed = folds::find_mixed_groups(run.samples);
        !mixed.names.empty() && !mixed.are_majority()) {
      paragraph.add(fmt::format("metrics over groups left out {} whose samples differed in their labels",
                                count_of(mixed.names.size(), "group")));
    }
  }
  if (summary.graph)
    paragraph.add("training saw the features and edges of held-out nodes, but never their labels");
  paragraph.add(fmt::format(
      "every fold was trained in a new process, with random seed {}{}", shared.seed,
      run.arms.size() > 1 ? fmt::format(", and the {} arms shared their splits", run.arms.size()) : ""));
  return paragraph.text();
}

void add_exceptions(const Summary& summary, Paragraph& paragraph) {
  std::map<std::string, std::size_t> counts;
  std::size_t all = 0;
  for (const ArmSummary& arm : summary.arms) {
    for (const FoldSummary& fold : arm.folds) {
      ++all;
      if (fold.status == records::FoldStatus::failed) ++counts["failed without a score"];
      if (fold.status == records::FoldStatus::pending) ++counts["had not finished"];
      if (fold.amended) ++counts["ran with amended settings"];
      if (fold.health.recovered)
        ++counts["recovered from a numeric fault (in a wider type, or at a lower learning rate)"];
    }
  }
  Words parts;
  for (const auto& [what, count] : counts) parts.push_back(fmt::format("{} {}", count, what));
  if (parts.empty()) return;
  paragraph.add(fmt::format("of the {} folds{}, {}", all, summary.arms.size() > 1 ? " of all arms" : "",
                            in_words(parts)));
}

std::string training_of_final(const FoldSummary& model, const records::TrainingReport& training,
                              std::size_t samples) {
  Words clauses = {training.samples.train == samples
                       ? fmt::format("on all {}", count_of(samples, "sample"))
                       : fmt::format("on {} of the {} samples", training.samples.train, samples)};
  const records::FinalChoices choices = model.choices.value_or(records::FinalChoices());
  if (choices.votes) {
    clauses.push_back(fmt::format("with {} (the choice of {} of {})", describe_choice(choices.candidate),
                                  *choices.votes, count_of(choices.folds, "fold")));
  }
  if (choices.epochs) {
    clauses.push_back(
        fmt::format("for {} of the same learning-rate schedule (the median of the epochs that {} chose)",
                    count_of(*choices.epochs, "epoch"), choices.votes ? "those folds" : "the folds"));
  }
  if (model.amended) clauses.emplace_back("with amended settings");
  return fmt::format("{}", fmt::join(clauses, ", "));
}

void add_final_models(const Summary& summary, Paragraph& paragraph) {
  std::map<std::string, Words> arms_of;
  bool tested = false;
  std::size_t seen = 0;
  for (const ArmSummary& arm : summary.arms) {
    const std::optional<FoldSummary>& model = arm.final_model;
    if (!model || !model->is_done() || !model->training) continue;
    arms_of[training_of_final(*model, *model->training, summary.samples)].push_back('"' + arm.name + '"');
    tested = tested || arm.final_test;
    if (arm.final_test) seen = std::max(seen, arm.final_test->trained_on.size());
  }
  if (arms_of.empty()) return;
  for (const auto& [how, arms] : arms_of) {
    paragraph.add(fmt::format("a final model{} was trained {}",
                              summary.arms.size() == 1 ? "" : " of " + in_words(arms), how));
  }
  paragraph.add(
      fmt::format("no final model entered a cross-validated score{}{}",
                  tested ? "; each was scored on the test data alone" : "",
                  seen == 0 ? "" : fmt::format(", of which it had seen {}", count_of(seen, "sample"))));
}

std::string software_of(const records::RunRecord& run) {
  const Json environment = environment_of(run);
  Words libraries;
  for (const auto& [key, name] : {std::pair("libtorch", "LibTorch"), {"cuda", "CUDA"}, {"cudnn", "cuDNN"}}) {
    const bool used = run.shared().run.device == "cuda" || std::string_view(key) == "libtorch";
    if (const Json version = environment.value(key, Json()); used && version.is_string())
      libraries.push_back(fmt::format("{} {}", name, version.get<std::string>()));
  }
  if (libraries.empty()) return "";
  const int devices_per_fold = run.shared().run.devices_per_fold;
  return fmt::format(
      "the software was cleanfold {} with {}, on {}{}", environment.value("cleanfold", ""),
      in_words(libraries), in_words(environment.at("devices")),
      devices_per_fold > 1 ? fmt::format(", with {} devices sharing each batch", devices_per_fold) : "");
}

std::string scoring(const records::RunRecord& run, const Summary& summary) {
  const std::vector<Comparison>& comparisons = summary.comparisons;
  const auto any_has = [](const auto& items, auto member) {
    return std::ranges::any_of(items, [&](const auto& item) { return (item.*member).has_value(); });
  };
  Paragraph paragraph;
  paragraph.add(fmt::format(
      "the primary metric was {}, given as its mean and standard deviation over the held-out folds{}",
      metric_in_words(summary.primary_metric),
      summary.positive ? ", and the positive class was " + *summary.positive : ""));
  if (const auto& threshold = summary.arms.front().threshold) {
    paragraph.add(
        fmt::format("decisions used {}{}", describe_threshold(*threshold),
                    threshold->kind == settings::ThresholdRule::Kind::fixed || run.shared().data.test.empty()
                        ? ""
                        : ", and an ensemble used the mean of its folds' thresholds"));
  }
  if (summary.groups && !summary.has_only_bags() && !run.samples.task->has_masks)
    paragraph.add("for metrics over groups, each had " + describe_group_rules(summary.group_rules));
  if (!summary.distance_unit.empty()) {
    const settings::Settings::Metrics& rules = run.shared().metrics;
    paragraph.add(
        fmt::format("each class was scored in each case on the mask's own grid, with distances in {}; the "
                    "normalised surface distance (NSD) had a tolerance of {} {}, and connected components "
                    "were matched as lesions at an IoU above {}",
                    summary.distance_unit, fmt::join(rules.tolerance.numbers, ", "), summary.distance_unit,
                    rules.lesion_iou));
    paragraph.add(
        "a class that was in neither mask was left out, and one that was in only one scored 0, with the "
        "image's diagonal as its 95th-percentile Hausdorff distance (HD95)");
  }
  if (!comparisons.empty()) {
    const auto& reference = summary.reference;
    paragraph.add(fmt::format(
        "{} fold by fold with Nadeau and Bengio's corrected resampled t-test "
        "(two-sided, at the 5% level, with all that a fold does not hold out as its training size){}",
        !reference ? "arms were compared"
                   : fmt::format("each arm was compared with the reference arm, {},", *reference),
        comparisons.size() > 1 ? " and Holm's correction over the pairs" : ""));
    if (summary.margin) {
      paragraph.add(
          fmt::format("the probability of equivalence within {} came from the Bayesian correlated t-test",
                      *summary.margin));
    }
  }
  if (any_has(summary.arms, &ArmSummary::out_of_fold)) {
    paragraph.add(fmt::format(
        "for the pooled out-of-fold predictions, 95% percentile intervals came from {} draws of a "
        "bootstrap over {} ({} for the other metrics){}",
        summary.resamples, summary.groups ? "groups" : "samples", summary.other_resamples,
        any_has(comparisons, &Comparison::delong)
            ? ", and AUCs were compared with DeLong's test, which assumes independent samples"
            : ""));
  }
  if (any_has(summary.arms, &ArmSummary::test)) {
    std::size_t seen = 0;
    for (const ArmSummary& arm : summary.arms)
      seen = std::max(seen, arm.test ? arm.test->trained_on.size() : 0);
    paragraph.add(
        "the ensemble of each arm's folds was also scored on " +
        (seen == 0 ? "external test data"
                   : fmt::format("test data, of which {} had been seen in training, itself or by its group",
                                 count_of(seen, "sample"))));
  }
  if (any_has(comparisons, &Comparison::test))
    paragraph.add("the ensembles were compared on it with a paired bootstrap");
  if (const Words& columns = run.shared().metrics.by; !summary.cohort.empty())
    paragraph.add("the pooled predictions were also scored by " + in_words(columns));
  add_exceptions(summary, paragraph);
  add_final_models(summary, paragraph);
  paragraph.add(software_of(run));
  return paragraph.text();
}

}  // namespace

std::vector<std::string> methods_paragraphs(const records::RunRecord& run, const Summary& summary) {
  return {data_and_folds(run, summary), training(run), scoring(run, summary)};
}

}  // namespace cleanfold::reports
