#include "reports/remarks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "folds/mixed_groups.hpp"
#include "reports/audit_advice.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "reports/summary_tables.hpp"
#include "settings/schema.hpp"

namespace cleanfold::reports {
namespace {

// With fewer units, a percentile interval's real coverage is clearly below the nominal 95%.
constexpr int few_units = 20;

// Omits the step and the numbers, so that folds with the same problem share a line.
std::string describe_incident(const records::Incident& incident) {
  std::string text = records::name_of(incident.kind);
  if (!incident.where.empty() && incident.kind != records::IncidentKind::divergence) {
    text += ' ' + records::place_of(incident.where);
    if (!incident.op.empty()) text += " (" + incident.op + ")";
  }
  if (incident.is_injected()) text += ", injected on purpose";
  return fmt::format(
      "{}. {}{}", text, incident.advice,
      incident.is_saved() ? " The step is saved for `cleanfold replay` in the fold's incidents/." : "");
}

std::string describe_tuning(const records::Tuning& tuned) {
  const auto best = std::ranges::find(tuned.candidates, tuned.chosen, &records::Tuning::Candidate::settings);
  const bool tied = best != tuned.candidates.end() &&
                    std::ranges::count(tuned.candidates, best->value, &records::Tuning::Candidate::value) > 1;
  return fmt::format("tuned to {}, by the validation {}{}", describe_choice(tuned.chosen), tuned.metric,
                     tied ? ", as the first of equals" : "");
}

std::vector<std::string> remarks_on(const FoldSummary& fold, const std::string& metric) {
  std::vector<std::string> remarks;
  // A numeric failure is described by its incident.
  if (fold.failure && fold.failure != records::Failure::numeric) remarks.push_back(fold.error);
  if (fold.amended)
    remarks.push_back(fmt::format("amended ({})", fmt::join(settings::describe(*fold.amended), "; ")));
  if (const tasks::Metric* score = tasks::find_metric(fold.metrics, metric);
      score != nullptr && !score->value)
    remarks.push_back(fmt::format("{} is undefined: {}", metric, score->reason));
  for (const records::Incident& incident : fold.health.incidents) {
    const std::string text = describe_incident(incident);
    if (incident.kind != records::IncidentKind::scaler_overflow && std::ranges::count(remarks, text) == 0)
      remarks.push_back(text);
  }
  for (const std::string& recovery : fold.health.recoveries) remarks.push_back("recovered: " + recovery);
  for (const tasks::Flag& flag : fold.health.flags) remarks.push_back(flag.message);
  return remarks;
}

void add_test_remarks(const std::string& name, std::string_view trainee, const records::TestScores& test,
                      const std::string& metric, std::vector<std::string>& remarks) {
  if (const tasks::Metric* score = tasks::find_metric(test.metrics, metric);
      score != nullptr && !score->value)
    remarks.push_back(fmt::format("{}: {} is undefined on data.test: {}", name, metric, score->reason));
  if (test.trained_on.empty()) return;
  remarks.push_back(
      fmt::format("{}: its scores on data.test are not independent, as {} trained on {} of its "
                  "samples or their groups: {}",
                  name, trainee, test.trained_on.size(), list_some(test.trained_on)));
}

// The same remark about several folds is made once.
void add_for_folds(const ArmSummary& arm, const auto& remarks_of, std::vector<std::string>& remarks) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> folds_of;
  for (const FoldSummary& fold : arm.folds_with_final()) {
    for (const std::string& remark : remarks_of(fold)) {
      if (!folds_of.contains(remark)) order.push_back(remark);
      folds_of[remark].push_back(fold_name(fold));
    }
  }
  for (const std::string& remark : order)
    remarks.push_back(fmt::format("{} {}: {}", arm.name, list_some(folds_of[remark]), remark));
}

void add_asides(const ArmSummary& arm, std::vector<std::string>& remarks) {
  const std::string& name = arm.name;
  const auto tuning = [](const FoldSummary& fold) {
    return fold.tuned && !fold.key.is_final() ? std::vector{describe_tuning(*fold.tuned)}
                                              : std::vector<std::string>();
  };
  add_for_folds(arm, tuning, remarks);
  std::int64_t overflows = 0;
  for (const FoldSummary& fold : arm.folds_with_final())
    overflows += fold.is_done() ? fold.health.skipped_steps : 0;
  if (overflows > 0) {
    remarks.push_back(fmt::format("{}: {} skipped by the loss scaler (scaler_overflow)", name,
                                  count_of(overflows, "step")));
  }
  if (const auto& empty = arm.empty_masks; empty && empty->missed + empty->spurious > 0) {
    remarks.push_back(fmt::format(
        "{}: of {} pairs of a case and a class, the prediction is empty in {} and the truth in {}. "
        "Those score 0, and for hd95 the diagonal of the image",
        name, empty->all - empty->absent, empty->missed, empty->spurious));
  }
}

void add_threats(const ArmSummary& arm, const std::string& metric, std::vector<std::string>& remarks) {
  const std::string& name = arm.name;
  add_for_folds(arm, [&](const FoldSummary& fold) { return remarks_on(fold, metric); }, remarks);
  if (arm.test) add_test_remarks(name, "the folds", *arm.test, metric, remarks);
  if (arm.final_test) add_test_remarks(name + " final", "the final model", *arm.final_test, metric, remarks);
}

void add_copies(const Summary& summary, std::vector<std::string>& remarks) {
  std::vector<std::string> sets;
  std::size_t samples = 0;
  for (const std::vector<std::string>& ids : summary.copies) {
    sets.push_back('[' + list_some(ids, 3) + ']');
    samples += ids.size();
  }
  if (sets.empty()) return;
  remarks.push_back(
      fmt::format("{} samples look like copies of {}{}: {}", samples, count_of(sets.size(), "image"),
                  summary.leaks.empty() ? ", and each set stays in one fold" : "", list_some(sets, 2)));
}

void add_delong_notes(const Summary& summary, std::vector<std::string>& notes) {
  bool tested = false;
  bool independent = true;
  for (const Comparison& comparison : summary.comparisons) {
    if (!comparison.delong) continue;
    tested = true;
    independent = independent && comparison.delong->independent;
  }
  if (!tested) return;
  notes.push_back(
      fmt::format("DeLong's test{} assumes independent samples and two fixed networks{}.",
                  summary.is_repeated() ? ", on one repeat," : "",
                  summary.comparisons.size() > 1 ? ", and is not corrected for the number of pairs" : ""));
  if (independent) return;
  const bool by_group = std::ranges::any_of(
      summary.arms, [](const ArmSummary& arm) { return arm.figures_of("group_auc").folds > 0; });
  notes.push_back(fmt::format(
      "Warning: {} are not independent, so DeLong's p is likely too small here. Go by the intervals{}.",
      summary.groups ? "samples of one group" : "copies of an image",
      by_group ? ", or test the groups with `cleanfold compare --metric group_auc`" : ""));
}

}  // namespace

std::vector<std::string> threats(const Summary& summary) {
  std::vector<std::string> remarks = summary.differences.data;
  for (const ArmSummary& arm : summary.arms) add_threats(arm, summary.primary_metric, remarks);
  std::ranges::move(audit_remarks(summary), std::back_inserter(remarks));
  for (const std::string& warning : summary.warnings) remarks.push_back("Warning: " + warning);
  return remarks;
}

std::vector<std::string> asides(const Summary& summary) {
  std::vector<std::string> remarks;
  add_copies(summary, remarks);
  for (const ArmSummary& arm : summary.arms) add_asides(arm, remarks);
  for (const std::string& change : summary.environment_changes)
    remarks.push_back("The environment changed since the run began: " + change);
  return remarks;
}

std::vector<std::string> run_remarks(const Summary& summary) {
  std::vector<std::string> remarks = asides(summary);
  std::ranges::move(threats(summary), std::back_inserter(remarks));
  return remarks;
}

std::string describe_threshold(const settings::ThresholdRule& rule) {
  using Kind = settings::ThresholdRule::Kind;
  if (rule.kind == Kind::fixed) return fmt::format("a threshold of {}", rule.value);
  if (rule.kind == Kind::prevalence)
    return "a threshold at the share of positives in each fold's training part";
  return fmt::format(
      "a threshold that each fold chose on {}its validation split, for {}",
      rule.on_groups ? "the groups of " : "",
      rule.kind == Kind::youden
          ? "the highest Youden's index"
          : fmt::format("a {} of at least {}", rule.kind == Kind::sensitivity ? "sensitivity" : "specificity",
                        rule.value));
}

std::string describe_group_rules(const tasks::GroupRules& rules) {
  return fmt::format("the {} of its samples' predictions{}", rules.takes_max ? "highest" : "mean",
                     rules.any_positive ? ", and the highest of their labels" : "");
}

std::vector<std::string> statistics_notes(const Summary& summary) {
  std::vector<std::string> notes;
  if (summary.positive) notes.push_back(fmt::format("The positive class is \"{}\".", *summary.positive));
  std::map<std::string, std::vector<std::string>> arms_at;
  std::vector<std::string> with_bags;
  for (const ArmSummary& arm : summary.arms) {
    if (arm.threshold) arms_at[describe_threshold(*arm.threshold)].push_back(arm.name);
    if (arm.has_bags) with_bags.push_back(arm.name);
  }
  for (const auto& [threshold, arms] : arms_at) {
    notes.push_back(fmt::format("Sensitivity and the other metrics of decisions use {}{}.", threshold,
                                arms_at.size() > 1 ? " in " + list_some(arms) : ""));
  }
  if (!with_bags.empty())
    notes.push_back(
        fmt::format("In {}, each group is one bag, and every metric counts bags.", list_some(with_bags)));
  if (summary.groups && summary.group_rules != tasks::GroupRules() && !summary.has_only_bags())
    notes.push_back(fmt::format("A group has {}.", describe_group_rules(summary.group_rules)));
  if (!summary.distance_unit.empty())
    notes.push_back(fmt::format("hd95 and the tolerance of nsd are in {}.", summary.distance_unit));
  if (summary.graph)
    notes.emplace_back("Training sees the features and edges of held-out nodes, never their labels.");
  if (summary.groups) {
    folds::note_mixed_groups({.names = summary.mixed_groups, .all_groups = *summary.groups}, notes);
  }
  if (summary.reference) {
    notes.push_back(
        fmt::format("Each arm is compared with the reference arm, {}; metrics.reference or `cleanfold "
                    "compare --reference` chooses another.",
                    *summary.reference));
  }
  int units = 0;
  for (const ArmSummary& arm : summary.arms)
    units = std::max(units, arm.out_of_fold.value_or(OutOfFold()).units);
  if (units == 0) return notes;
  notes.push_back(fmt::format(
      "Out-of-fold intervals come from {} resamples of the {}{}, and leave out the chance in training.{}",
      summary.resamples, count_of(units, summary.groups ? "group" : "sample"),
      summary.copies.empty() ? "" : " (copies count as one)",
      units < few_units ? " With so few they are too narrow." : ""));
  if (tasks::is_ranking_metric(summary.primary_metric))
    notes.emplace_back(
        "Pooling ranks the outputs of different networks together, so it can score below the folds' mean.");
  add_delong_notes(summary, notes);
  return notes;
}

std::string describe_leaks(const Summary& summary) {
  return summary.leaks.empty() ? "" : fmt::format("{}.", fmt::join(summary.leaks, "; "));
}

std::vector<std::string> conclusions(const Summary& summary) {
  std::vector<std::string> sentences;
  for (const Comparison& comparison : summary.comparisons) {
    if (comparison.paired_folds == 0) continue;
    sentences.push_back(describe_comparison(comparison));
    if (const std::string outlook = outlook_of(comparison); !outlook.empty())
      sentences.back() += ' ' + outlook;
  }
  if (const std::string leaks = describe_leaks(summary); !leaks.empty())
    sentences.push_back(fmt::format("{} {}", leak_verdict, leaks));
  return sentences;
}

std::vector<std::string> all_notes(const Summary& summary) {
  std::vector<std::string> notes;
  for (const auto& part : {statistics_notes(summary), run_remarks(summary), conclusions(summary)})
    notes.insert(notes.end(), part.begin(), part.end());
  return notes;
}

std::string describe_choice(const Json& settings) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : settings.items())
    parts.push_back(key + " = " + settings::toml_value(value));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace cleanfold::reports
