#pragma once

#include <memory>
#include <vector>

#include "base/problems.hpp"
#include "datasets/sources/source.hpp"
#include "datasets/table.hpp"

namespace cleanfold {

/// Columns of a table as float32 features. Each cell that is not a finite number, or could be two numbers,
/// is an error, and then there is no source. The file's `delimiter` is a hint at its decimal mark.
std::unique_ptr<SampleSource> open_features(const Table& table, const std::vector<std::size_t>& columns,
                                            char delimiter, Problems& problems);

}  // namespace cleanfold
