#include "folds/mixed_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "tasks/task.hpp"

namespace cleanfold::folds {
namespace {

// `known` collects the labels seen so far for each group, in the row of the group's first sample.
bool agrees_with_group(const tasks::Samples& samples, std::size_t row, std::size_t first,
                       std::vector<double>& known) {
  if (samples.group_rules.any_positive) return true;
  if (!samples.labels.empty()) return samples.labels[row] == samples.labels[first];
  const std::size_t width = samples.task->has_several_labels && !known.empty() ? samples.classes.size() : 0;
  for (std::size_t label = 0; label < width; ++label) {
    const double own = samples.targets[row * width + label];
    double& of_group = known[first * width + label];
    if (std::isnan(of_group)) of_group = own;
    if (!std::isnan(own) && own != of_group) return false;
  }
  return true;
}

}  // namespace

MixedGroups find_mixed_groups(const tasks::Samples& samples) {
  const std::size_t rows = samples.groups.size();
  std::vector<int> first = samples.first_of_group;
  std::unordered_map<std::string_view, int> first_of_name;
  for (std::size_t row = first.size(); row < rows; ++row)
    first.push_back(first_of_name.try_emplace(samples.groups[row], static_cast<int>(row)).first->second);

  MixedGroups mixed{.has_sample = std::vector<bool>(rows)};
  std::vector<double> known = samples.targets;
  for (std::size_t row = 0; row < rows; ++row) {
    if (!agrees_with_group(samples, row, first[row], known)) mixed.has_sample[first[row]] = true;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    mixed.has_sample[row] = mixed.has_sample[first[row]];
    if (std::cmp_not_equal(first[row], row)) continue;
    ++mixed.all_groups;
    if (mixed.has_sample[row]) mixed.names.push_back(samples.groups[row]);
  }
  return mixed;
}

void note_mixed_groups(const MixedGroups& mixed, std::vector<std::string>& notes) {
  if (mixed.names.empty()) return;
  notes.push_back(fmt::format(
      "In {} of {} the samples differ in their labels ({}), so the group_ metrics {}. The other metrics "
      "count every sample. If one positive sample makes a group positive, set data.group_label = \"any\".",
      mixed.names.size(), count_of(mixed.all_groups, "group"), list_some(mixed.names, 5),
      mixed.are_majority()
          ? "are undefined"
          : fmt::format("are those of the other {}", mixed.all_groups - mixed.names.size())));
}

}  // namespace cleanfold::folds
