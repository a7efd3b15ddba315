#include "folds/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "folds/bags.hpp"
#include "folds/log_odds.hpp"
#include "folds/mixed_groups.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

std::vector<tasks::Metric> score_samples(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  std::vector<tasks::Metric> metrics = samples.task->score(samples, outputs);
  if (outputs.log_odds.empty()) return metrics;
  // AUC and average precision depend only on the order of the scores, so they can use the log-odds.
  for (tasks::Metric& metric : metrics) {
    if (tasks::is_ranking_metric(metric.name))
      metric = tasks::unweighted_metric(samples, outputs, metric.name, metric.reason);
  }
  return metrics;
}

using Members = std::vector<std::vector<std::size_t>>;

// For each group, the mean of its rows in each of the `width` columns. `known_only` skips NaN.
std::vector<double> group_means(std::span<const double> values, std::size_t width, const Members& members,
                                bool known_only = false) {
  std::vector<double> means;
  for (const auto& rows : members) {
    for (std::size_t column = 0; column < width; ++column) {
      double sum = 0;
      double count = 0;
      for (const std::size_t row : rows) {
        if (known_only && std::isnan(values[row * width + column])) continue;
        sum += values[row * width + column];
        ++count;
      }
      means.push_back(sum / count);
    }
  }
  return means;
}

// Like group_means(), for the largest known value. Empty if `values` is.
std::vector<double> group_maxima(std::span<const double> values, std::size_t width, const Members& members) {
  std::vector<double> maxima(values.empty() ? 0 : members.size() * width, NAN);
  for (std::size_t i = 0; i < maxima.size(); ++i) {
    for (const std::size_t row : members[i / width])
      maxima[i] = std::fmax(maxima[i], values[row * width + i % width]);
  }
  return maxima;
}

// Of each group, the sample that is most likely positive, or that has the highest expected grade.
std::vector<std::size_t> highest_members(const tasks::Samples& samples, const tasks::Outputs& outputs,
                                         const Members& members) {
  const std::size_t width = samples.classes.size();
  const auto height = [&](std::size_t i) {
    if (samples.positive >= 0) return tasks::ranking_scores(outputs)[i * width + samples.positive];
    double grade = 0;
    for (std::size_t c = 0; c < width; ++c) grade += static_cast<double>(c) * outputs.values[i * width + c];
    return grade;
  };
  std::vector<std::size_t> highest;
  for (const auto& rows : members) highest.push_back(std::ranges::max(rows, {}, height));
  return highest;
}

// For segmentation, averaging the counts gives the same metrics as summing them.
tasks::Outputs pool_predictions(const tasks::Samples& samples, const tasks::Outputs& outputs,
                                const Members& members) {
  const std::size_t width = tasks::values_per_sample(samples);
  tasks::Outputs pooled;
  if (!samples.group_rules.takes_max) {
    pooled.values = group_means(outputs.values, width, members);
    pooled.log_odds = group_log_odds(outputs.log_odds, width, members);
  } else if (samples.labels.empty()) {
    pooled.values = group_maxima(outputs.values, width, members);
    pooled.log_odds = group_maxima(outputs.log_odds, width, members);
  } else {
    pooled = outputs.select(highest_members(samples, outputs, members));
  }
  pooled.rows = first_rows(members.size());
  pooled.thresholds = group_maxima(outputs.thresholds, width, members);  // a group is in one fold
  return pooled;
}

// The labels come from all samples of a group, also from those that are not in `outputs`.
tasks::Samples label_groups(const tasks::Samples& samples, const std::vector<int>& examples) {
  tasks::Samples groups{.classes = samples.classes,
                        .positive = samples.positive,
                        .task = samples.task,
                        .regions = samples.regions};
  const Bags bags(samples);
  Members members;
  for (const int row : examples) {
    groups.ids.push_back(group_name(samples, row));
    members.emplace_back(bags.members_of(row).begin(), bags.members_of(row).end());
    if (!samples.labels.empty()) groups.labels.push_back(samples.labels[bags.leader_of(row)]);
  }
  const std::size_t width = samples.classes.size();
  if (samples.group_rules.any_positive || (samples.group_rules.takes_max && samples.task->has_units)) {
    groups.targets = group_maxima(samples.targets, width, members);
  } else if (!samples.targets.empty()) {
    groups.targets = group_means(samples.targets, width, members, /*known_only=*/true);
  }
  return groups;
}

}  // namespace

Grouped by_group(const tasks::Samples& samples, const tasks::Outputs& outputs, Mixed mixed_groups) {
  const MixedGroups mixed = find_mixed_groups(samples);
  std::unordered_map<std::string_view, std::size_t> number_of;
  Grouped groups;
  std::vector<int> examples;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int row = outputs.rows[i];
    if (mixed.has_sample[row] && mixed_groups == Mixed::left_out) continue;
    const auto [entry, is_new] = number_of.try_emplace(group_name(samples, row), examples.size());
    if (is_new) {
      examples.push_back(row);
      groups.members.emplace_back();
      groups.labelled.push_back(!mixed.has_sample[row]);
    }
    groups.members[entry->second].push_back(i);
  }
  groups.samples = label_groups(samples, examples);
  groups.outputs = pool_predictions(samples, outputs, groups.members);
  if (samples.task->classifies_samples || samples.group_rules.takes_max) {
    groups.outputs.losses = tasks::losses_of(groups.samples, groups.outputs);
  } else if (!outputs.losses.empty()) {
    groups.outputs.losses = group_means(outputs.losses, 1, groups.members);
  }
  return groups;
}

std::vector<std::string> metric_names(const tasks::Samples& samples) {
  std::vector<std::string> names;
  for (const tasks::Metric& metric : score(samples, {})) names.push_back(metric.name);
  return names;
}

std::optional<std::string> why_groups_are_unscorable(const tasks::Samples& samples) {
  const MixedGroups mixed = find_mixed_groups(samples);
  if (!mixed.are_majority()) return std::nullopt;
  return fmt::format("in {} of {} groups, such as \"{}\", the samples differ in their labels",
                     mixed.names.size(), mixed.all_groups, mixed.names.front());
}

std::vector<tasks::Metric> score(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  std::vector<tasks::Metric> metrics = score_samples(samples, outputs);
  if (samples.groups.empty()) return metrics;
  auto reason = why_groups_are_unscorable(samples);
  const Grouped groups = by_group(samples, reason ? tasks::Outputs() : outputs);
  if (!reason && !outputs.rows.empty() && groups.outputs.rows.empty())
    reason = "in each group here the samples differ in their labels";
  for (const tasks::Metric& metric : score_samples(groups.samples, groups.outputs)) {
    metrics.push_back({"group_" + metric.name, metric.value, reason.value_or(metric.reason)});
  }
  return metrics;
}

}  // namespace cleanfold::folds
