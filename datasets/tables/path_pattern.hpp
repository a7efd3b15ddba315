#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold::datasets {

// A path with columns in braces, such as "images/{site}/{case:03}.png". The ":03" pads a whole number with
// zeros to three digits.

/// The columns that `name` has in braces, or else `name` itself.
std::vector<std::string> columns_named_by(const std::string& name);

/// If `name` is such a pattern and not a column, adds a column of that name with each row's path. The path is
/// empty if a cell that it needs is empty. Returns false after an error, which names the setting `key`.
bool add_path_column(Table& table, const std::string& name, std::string_view key, Problems& problems);

}  // namespace cleanfold::datasets
