#include "folds/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "folds/log_odds.hpp"
#include "folds/mixed_groups.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

std::vector<tasks::Metric> score_samples(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  std::vector<tasks::Metric> metrics = samples.task->score(samples, outputs);
  if (outputs.log_odds.empty()) return metrics;
  // AUC and average precision depend only on the order of the scores, so they can use the log-odds.
  const std::vector<tasks::Metric> ranked =
      samples.task->score(samples, {outputs.rows, outputs.log_odds, outputs.losses});
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    if (metrics[i].name == "auc" || metrics[i].name == "average_precision") metrics[i] = ranked[i];
  }
  return metrics;
}

// For each group, the mean of its rows in each of the `width` columns. `known_only` skips NaN.
std::vector<double> group_means(std::span<const double> values, std::size_t width,
                                const std::vector<std::vector<std::size_t>>& members,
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

}  // namespace

// For segmentation, averaging the counts gives the same metrics as summing them.
Grouped by_group(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  std::unordered_map<std::string_view, std::size_t> number_of;
  std::vector<std::vector<std::size_t>> members;  // indices into outputs.rows
  tasks::Samples groups{.classes = samples.classes,
                        .positive = samples.positive,
                        .task = samples.task,
                        .regions = samples.regions};
  tasks::Outputs means;
  std::vector<double> targets;
  const MixedGroups mixed = find_mixed_groups(samples);
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int row = outputs.rows[i];
    std::ranges::copy(samples.targets_of(row), std::back_inserter(targets));
    if (mixed.has_sample[row]) continue;
    const auto [entry, is_new] = number_of.try_emplace(group_name(samples, row), members.size());
    if (is_new) {
      means.rows.push_back(static_cast<int>(members.size()));
      members.emplace_back();
      groups.ids.push_back(group_name(samples, row));
      if (!samples.labels.empty()) groups.labels.push_back(samples.labels[row]);
    }
    members[entry->second].push_back(i);
  }
  if (!targets.empty())
    groups.targets = group_means(targets, samples.classes.size(), members, /*known_only=*/true);
  means.values = group_means(outputs.values, tasks::values_per_sample(samples), members);
  means.log_odds = group_log_odds(outputs.log_odds, samples.classes.size(), members);
  if (samples.task->classifies_samples) {
    means.losses = tasks::losses_of(groups, means);
  } else if (!outputs.losses.empty()) {
    means.losses = group_means(outputs.losses, 1, members);
  }
  return {std::move(groups), std::move(means)};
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
