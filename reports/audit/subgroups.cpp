#include "reports/audit/subgroups.hpp"

#include <algorithm>
#include <set>

#include "folds/bags.hpp"
#include "folds/units.hpp"
#include "reports/statistics/bootstrap.hpp"

namespace cleanfold::reports {
namespace {

std::vector<tasks::Outputs> with_rows(const std::vector<tasks::Outputs>& repeats, const auto& is_kept) {
  std::vector<tasks::Outputs> parts;
  for (const tasks::Outputs& outputs : repeats) {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
      if (is_kept(outputs.rows[i])) indices.push_back(i);
    }
    if (!indices.empty()) parts.push_back(outputs.select(indices));
  }
  return parts;
}

std::vector<std::string> metrics_of_subgroups(const tasks::Samples& samples, const std::string& primary) {
  std::vector<std::string> names = {primary};
  for (const std::string rate : {"sensitivity", "specificity"}) {
    const std::string name = is_group_metric(primary) ? "group_" + rate : rate;
    if (tasks::has_threshold(samples) && name != primary) names.push_back(name);
  }
  return names;
}

// The label that `metric` goes by for each sample: its own, or its group's.
std::vector<int> labels_for(const tasks::Samples& samples, const std::string& metric) {
  std::vector<int> labels = samples.labels;
  if (!is_group_metric(metric)) return labels;
  const folds::Bags groups(samples);
  for (int row = 0; row < std::ssize(labels); ++row) labels[row] = samples.labels[groups.leader_of(row)];
  return labels;
}

// How many units have each of two classes. Zeros for other tasks.
std::array<int, 2> class_sizes(const tasks::Samples& samples, const std::vector<int>& labels,
                               const std::vector<int>& rows) {
  if (samples.positive < 0 || labels.empty()) return {};
  const std::vector<int> units = folds::units_of(samples, rows);
  std::array<std::set<int>, 2> of_class;
  for (std::size_t i = 0; i < rows.size(); ++i) of_class.at(labels[rows[i]]).insert(units[i]);
  return {static_cast<int>(of_class[0].size()), static_cast<int>(of_class[1].size())};
}

}  // namespace

std::vector<int> describing_rows(const tasks::Samples& samples, bool has_bags) {
  std::vector<int> rows = folds::first_rows(samples.size());
  if (!has_bags) return rows;
  const folds::Bags bags(samples);
  for (int& row : rows) row = bags.members_of(row).front();
  return rows;
}

Breakdown break_down(const records::RunRecord& run, const Summary& summary, const ArmSummary& arm,
                     const FoldOutputs& outputs, const tasks::Attribute& attribute) {
  const tasks::Samples& samples = run.samples;
  const std::vector<tasks::Outputs> repeats = pool_by_repeat(outputs, outputs);
  const std::vector<int> described = describing_rows(samples, arm.has_bags);
  const std::vector<std::string> names = metrics_of_subgroups(samples, summary.primary_metric);
  const std::vector<int> labels = labels_for(samples, summary.primary_metric);
  const auto score = [&](const std::vector<tasks::Outputs>& part) {
    return bootstrap_each(samples, part, names, summary.other_resamples, run.shared().seed);
  };
  Breakdown breakdown{attribute.name};
  for (int level = 0; level < std::ssize(attribute.levels); ++level) {
    const auto has_level = [&](int row) { return attribute.codes[described[row]] == level; };
    const std::vector<tasks::Outputs> part = with_rows(repeats, has_level);
    if (part.empty()) continue;
    const std::vector<int>& rows = part[fullest_repeat(part)].rows;
    const std::vector<Resampled> scores = score(part);
    const std::array<int, 2> sizes = class_sizes(samples, labels, rows);
    Subgroup& subgroup =
        breakdown.subgroups.emplace_back(attribute.levels[level], rows.size(), scores.front().units);
    subgroup.is_small =
        subgroup.units < few_in_a_subgroup ||
        std::ranges::any_of(sizes, [](int size) { return size > 0 && size < few_of_a_class; });
    for (std::size_t i = 0; i < names.size(); ++i)
      subgroup.metrics.push_back({names[i], scores[i].value, interval_of(scores[i])});
    if (std::ranges::count(sizes, 0) != 1 || !std::isnan(scores.front().value)) continue;
    const int lacking = sizes[0] == 0 ? 0 : 1;
    const Resampled widened =
        score(with_rows(repeats, [&](int row) { return has_level(row) || labels[row] == lacking; })).front();
    subgroup.against_other_class = {names.front(), widened.value, interval_of(widened)};
  }
  return breakdown;
}

std::vector<CohortRow> cohort_by_fold(const records::RunRecord& run, const Summary& summary,
                                      const std::vector<tasks::Attribute>& attributes) {
  const folds::Split& split = run.splits.front();
  const std::vector<int> described = describing_rows(run.samples, summary.has_only_bags());
  std::vector<CohortRow> table;
  for (const tasks::Attribute& attribute : attributes) {
    const std::size_t first = table.size();
    for (const std::string& level : attribute.levels)
      table.push_back({attribute.name, level, std::vector<int>(folds::fold_count(split))});
    for (int row = 0; row < std::ssize(split); ++row) {
      if (described[row] == row) ++table[first + attribute.codes[row]].counts[split[row]];
    }
  }
  return table;
}

}  // namespace cleanfold::reports
