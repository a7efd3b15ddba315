#pragma once

#include <string>
#include <vector>

#include "folds/numbering.hpp"
#include "tasks/samples.hpp"

namespace cleanfold {

/// The name of a sample's group, in the spelling of the group's first sample.
const std::string& group_name(const Samples& samples, std::size_t row);

/// The groups under those names. Empty if there are none.
Numbering number_groups(const Samples& samples);

/// For each of `rows`, the unit that no split may divide, numbered from 0 without gaps. A unit is a group, or
/// without groups a sample, together with all that copies of an image tie to it. Copies that would tie more
/// than half of all samples together tie nothing, as no folds could be drawn.
std::vector<int> units_of(const Samples& samples, const std::vector<int>& rows);

/// The rows of each set that has more than one, from a list such as Samples::first_copy.
std::vector<std::vector<int>> sets_in(const std::vector<int>& firsts);

/// 0, 1, ... `count` - 1.
std::vector<int> first_rows(std::size_t count);

}  // namespace cleanfold
