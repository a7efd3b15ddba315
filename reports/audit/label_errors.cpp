#include "reports/audit/label_errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "folds/bags.hpp"
#include "folds/mixed_groups.hpp"
#include "folds/units.hpp"
#include "reports/escape.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::reports {
namespace {

constexpr double least_auc = 0.75;

std::vector<std::size_t> choose_judges(const Summary& summary) {
  const std::string metric = summary.counts_groups() ? "group_auc" : "auc";
  std::vector<double> aucs;
  for (const ArmSummary& arm : summary.arms) {
    const auto auc = std::ranges::find(arm.pooled, metric, &PooledMetric::name);
    aucs.push_back(auc != arm.pooled.end() ? std::fmax(auc->value, 0) : 0);
  }
  std::vector<std::size_t> judges;
  for (std::size_t arm = 0; arm < aucs.size(); ++arm) {
    if (aucs[arm] >= std::max(least_auc, std::ranges::max(aucs) - 0.03)) judges.push_back(arm);
  }
  return judges;
}

// Each group's prediction, under the row of its leader. That row of `truth` gets the group's targets. A group
// without one label keeps the predictions of its samples.
tasks::Outputs of_leaders(const tasks::Samples& samples, const tasks::Outputs& outputs,
                          tasks::Samples& truth) {
  const folds::Bags bags(samples);
  const folds::Grouped groups = folds::by_group(samples, outputs, folds::Mixed::kept);
  const std::size_t width = samples.targets.size() / samples.size();
  tasks::Outputs judged;
  const auto add = [&](int row, const tasks::SampleOutput& output) {
    judged.rows.push_back(row);
    judged.values.insert(judged.values.end(), output.values.begin(), output.values.end());
  };
  for (std::size_t group = 0; group < groups.members.size(); ++group) {
    if (!groups.labelled[group]) {
      for (const std::size_t member : groups.members[group]) add(outputs.rows[member], {outputs, member});
      continue;
    }
    const int leader = bags.leader_of(outputs.rows[groups.members[group].front()]);
    add(leader, {groups.outputs, group});
    std::copy_n(groups.samples.targets.data() + group * width, width, truth.targets.data() + leader * width);
  }
  return judged;
}

tasks::Outputs mean_predictions(const std::vector<tasks::Outputs>& folds) {
  std::map<int, std::vector<std::span<const double>>> of_row;
  for (const tasks::Outputs& fold : folds) {
    for (std::size_t i = 0; i < fold.rows.size(); ++i)
      of_row[fold.rows[i]].push_back(tasks::SampleOutput(fold, i).values);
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
  tasks::Samples truth = samples;
  std::vector<tasks::Outputs> predictions;
  for (const std::size_t arm : choose_judges(summary)) {
    summary.audit.judges.push_back(summary.arms[arm].name);
    for (const tasks::Outputs& repeat : pool_by_repeat(outputs[arm], outputs[arm]))
      predictions.push_back(summary.counts_groups() ? of_leaders(samples, repeat, truth) : repeat);
  }
  std::vector<LabelError>& errors = summary.audit.label_errors;
  (samples.task->has_several_labels ? doubt_labels : doubt_classes)(truth, mean_predictions(predictions),
                                                                    errors);
  std::ranges::stable_sort(errors, {}, &LabelError::probability);
  const folds::MixedGroups mixed = folds::find_mixed_groups(samples);
  for (LabelError& error : errors) {
    const bool is_group = summary.counts_groups() && (mixed.names.empty() || !mixed.has_sample[error.row]);
    error.id = is_group ? folds::group_name(samples, error.row) : samples.ids[error.row];
  }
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
