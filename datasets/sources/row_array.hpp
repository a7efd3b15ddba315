#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/decoding/source.hpp"
#include "datasets/tables/table.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// data.array: an .npy file whose first axis follows the rows of `table`. A sample keeps its shape, of
/// which the first axis counts as channels. Throws InputError if the file does not fit.
std::unique_ptr<SampleSource> open_row_array(const Settings& settings, const Table& table,
                                             std::vector<std::string>& notes);

}  // namespace cleanfold
