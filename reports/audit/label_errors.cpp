#include "reports/audit/label_errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "folds/units.hpp"
#include "reports/escape.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::reports {
namespace {

constexpr double least_auc = 0.75;

std::vector<std::size_t> choose_judges(const Summary& summary) {
  std::vector<double> aucs;
  for (const ArmSummary& arm : summary.arms) {
    const auto auc = std::ranges::find(arm.pooled, "auc", &PooledMetric::name);
    const bool counts = auc != arm.pooled.end() && arm.has_bags == summary.has_only_bags();
    aucs.push_back(counts ? std::fmax(auc->value, 0) : 0);
  }
  std::vector<std::size_t> judges;
  for (std::size_t arm = 0; arm < aucs.size(); ++arm) {
    if (aucs[arm] >= std::max(least_auc, std::ranges::max(aucs) - 0.03)) judges.push_back(arm);
  }
  return judges;
}

tasks::Outputs mean_predictions(const std::vector<FoldOutputs>& outputs,
                                const std::vector<std::size_t>& judges) {
  std::map<int, std::vector<std::span<const double>>> of_row;
  for (const std::size_t arm : judges) {
    for (const auto& [place, fold] : outputs[arm]) {
      for (std::size_t i = 0; i < fold.rows.size(); ++i)
        of_row[fold.rows[i]].push_back(tasks::SampleOutput(fold, i).values);
    }
  }
  tasks::Outputs means;
  for (const auto& [row, predictions] : of_row) {
    means.rows.push_back(row);
    for (std::size_t column = 0; column < predictions.front().size(); ++column) {
      double& mean = means.values.emplace_back();
      for (const auto& one : predictions) mean += one[column] / static_cast<double>(predictions.size());
    }
  }
  return means;
}

// `samples` has one class for each sample.
void doubt_classes(const tasks::Samples& samples, const tasks::Outputs& outputs,
                   std::vector<LabelError>& errors) {
  std::vector<tasks::MeanWhereDefined> confidence(samples.classes.size());
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int label = samples.labels[outputs.rows[i]];
    confidence[label].add(tasks::SampleOutput(outputs, i).values[label]);
  }
  tasks::Samples one_against_rest{.labels = samples.labels, .classes = samples.classes};
  std::vector<double> aucs;
  for (int& label = one_against_rest.positive = 0; label < std::ssize(samples.classes); ++label)
    aucs.push_back(
        tasks::ranking_metric(one_against_rest, outputs, "auc", std::vector<int>(outputs.rows.size()))({1}));
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const tasks::SampleOutput output(outputs, i);
    const int given = samples.labels[output.row];
    const int other = tasks::most_probable(output.values);
    if (other != given && aucs[given] >= least_auc && output.values[given] < confidence[given].value() / 4 &&
        output.values[other] >= 0.9 * confidence[other].value())
      errors.push_back(
          {output.row, "", samples.classes[given], samples.classes[other], output.values[given]});
  }
}

// Each label is a task with two classes.
void doubt_labels(const tasks::Samples& samples, const tasks::Outputs& outputs,
                  std::vector<LabelError>& errors) {
  for (int label = 0; label < std::ssize(samples.classes); ++label) {
    const std::string& name = samples.classes[label];
    tasks::Samples binary{.labels = std::vector<int>(samples.size()), .classes = {"no " + name, name}};
    tasks::Outputs known;
    for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
      const tasks::SampleOutput output(outputs, i);
      if (!tasks::is_known(samples, output.row, label)) continue;
      binary.labels[output.row] = tasks::belongs_to(samples, output.row, label) ? 1 : 0;
      known.rows.push_back(output.row);
      known.values.insert(known.values.end(), {1 - output.values[label], output.values[label]});
    }
    doubt_classes(binary, known, errors);
  }
}

}  // namespace

void find_label_errors(const records::RunRecord& run, const std::vector<FoldOutputs>& outputs,
                       Summary& summary) {
  const tasks::Samples& samples = run.samples;
  if (!samples.task->classifies_samples) return;
  const std::vector<std::size_t> judges = choose_judges(summary);
  for (const std::size_t arm : judges) summary.audit.judges.push_back(summary.arms[arm].name);
  std::vector<LabelError>& errors = summary.audit.label_errors;
  (samples.task->has_several_labels ? doubt_labels : doubt_classes)(
      samples, mean_predictions(outputs, judges), errors);
  std::ranges::stable_sort(errors, {}, &LabelError::probability);
  for (LabelError& error : errors)
    error.id = summary.has_only_bags() ? folds::group_name(samples, error.row) : samples.ids[error.row];
}

std::string label_errors_csv(const records::RunRecord& run, const Audit& audit) {
  std::string text = "id,group,label,suggested,probability\n";
  for (const LabelError& error : audit.label_errors) {
    text += spreadsheet_line({error.id, run.samples.groups.empty() ? "" : run.samples.groups[error.row],
                              error.label, error.suggested, fmt::format("{}", error.probability)});
  }
  return text;
}

}  // namespace cleanfold::reports
