#pragma once

#include <string>
#include <vector>

#include "folds/numbering.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::folds {

/// The name of a sample's group, in the spelling of the group's first sample.
const std::string& group_name(const tasks::Samples& samples, std::size_t row);

/// Numbers the groups by group_name(). Empty if there are no groups.
Numbering number_groups(const tasks::Samples& samples);

/// The unit of each of `rows`, numbered from 0 without gaps. No split may divide a unit.
/// - A unit is a group, or a single sample if there are no groups.
/// - Units that contain copies of one image are merged.
/// - A merge of more than half of all samples is skipped, because no folds could then be drawn.
std::vector<int> units_of(const tasks::Samples& samples, const std::vector<int>& rows);

/// The rows of each set with at least two members. `firsts` is a list such as Samples::first_copy.
std::vector<std::vector<int>> sets_in(const std::vector<int>& firsts);

/// 0, 1, ... `count` - 1.
std::vector<int> first_rows(std::size_t count);

}  // namespace cleanfold::folds
