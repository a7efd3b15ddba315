#include "folds/bags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.hpp"
#include "folds/units.hpp"
#include "tasks/task.hpp"

namespace cleanfold::folds {

bool outranks(const tasks::Samples& samples, int label, int other) {
  return samples.positive >= 0 ? label == samples.positive && other != label : label > other;
}

Bags::Bags(const tasks::Samples& samples) {
  std::unordered_map<std::string_view, int> bag_named;
  for (int row = 0; row < std::ssize(samples.ids); ++row) {
    const int next = static_cast<int>(size());
    const bool is_alone = samples.groups.empty() || samples.groups[row].empty();
    const int bag = is_alone ? next : bag_named.try_emplace(group_name(samples, row), next).first->second;
    if (bag == next) {
      leaders_.push_back(row);
      members_.emplace_back();
    }
    bag_of_.push_back(bag);
    members_[bag].push_back(row);
    if (!samples.labels.empty() && outranks(samples, samples.labels[row], samples.labels[leaders_[bag]]))
      leaders_[bag] = row;
  }
}

std::vector<int> Bags::leaders_of(std::span<const int> rows) const {
  std::vector<int> leaders;
  for (const int row : rows) {
    if (members_of(row).front() == row) leaders.push_back(leader_of(row));
  }
  return leaders;
}

std::vector<int> Bags::members_of(std::span<const int> leaders) const {
  std::vector<int> members;
  for (const int leader : leaders) std::ranges::copy(members_of(leader), std::back_inserter(members));
  std::ranges::sort(members);
  return members;
}

std::size_t Bags::largest() const {
  return std::ranges::max(members_, {}, &std::vector<int>::size).size();
}

tasks::Samples Bags::as_samples(const tasks::Samples& samples) const {
  tasks::Samples bags{.classes = samples.classes, .positive = samples.positive, .task = samples.task};
  for (const int leader : leaders_) {
    bags.ids.push_back(samples.ids[leader]);
    if (!samples.groups.empty()) bags.groups.push_back(group_name(samples, leader));
    if (!samples.labels.empty()) bags.labels.push_back(samples.labels[leader]);
    std::ranges::copy(samples.targets_of(leader), std::back_inserter(bags.targets));
  }
  if (samples.first_copy.empty()) return bags;
  std::unordered_map<int, int> first_of_unit;
  for (const int unit : units_of(samples, leaders_))
    bags.first_copy.push_back(first_of_unit.try_emplace(unit, bags.first_copy.size()).first->second);
  return bags;
}

void check_bags(const tasks::Samples& samples, const std::vector<bool>& labelled, const std::string& source,
                Problems& problems) {
  if (samples.groups.empty()) {
    problems.error(source +
                   ": data.bags pools the samples of each group, and there are no groups; give the "
                   "column of data.group, or paths that data.group_pattern matches");
    return;
  }
  const Bags bags(samples);
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const auto agrees = [&](int row, int leader) {
    if (!labelled.empty() && labelled[row] != labelled[leader]) return false;
    if (samples.labels.empty())
      return std::ranges::equal(samples.targets_of(row), samples.targets_of(leader), same);
    return samples.group_rules.any_positive || samples.labels[row] == samples.labels[leader];
  };
  std::vector<std::string> mixed;
  for (const int leader : bags.leaders_of(first_rows(samples.size()))) {
    if (!std::ranges::all_of(bags.members_of(leader), [&](int row) { return agrees(row, leader); }))
      mixed.push_back(group_name(samples, leader));
  }
  if (mixed.empty()) return;
  const bool has_order = !samples.labels.empty() && (samples.positive >= 0 || samples.task->is_ordered);
  problems.error(fmt::format(
      "{}: data.bags needs one label for each group, and the samples differ in {} ({}); give each sample its "
      "group's label{}",
      source, count_of(mixed.size(), "group"), list_some(mixed, 5),
      has_order && !samples.group_rules.any_positive
          ? R"(, or set data.group_label = "any" to let the highest one count)"
          : ""));
}

}  // namespace cleanfold::folds
