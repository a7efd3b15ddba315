#pragma once

#include <string>
#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold::folds {

/// The groups whose samples differ in their class or labels. Such a group has no label of its own, so the
/// `group_` metrics leave it out.
struct MixedGroups {
  std::vector<bool> has_sample;    // for each sample, whether its group is mixed
  std::vector<std::string> names;  // in the order of the samples
  std::size_t all_groups = 0;

  /// Whether more than half of the groups are mixed, so that the rest would not represent the data.
  bool are_majority() const { return 2 * names.size() > all_groups; }
};

/// Finds no groups for regression and segmentation, or with data.group_label = "any".
MixedGroups find_mixed_groups(const tasks::Samples& samples);

/// If there are mixed groups, adds a note that names some and explains the effect on the `group_` metrics.
void note_mixed_groups(const MixedGroups& mixed, std::vector<std::string>& notes);

}  // namespace cleanfold::folds
