#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/decoding/source.hpp"
#include "datasets/tables/table.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The source for data.array: an .npy file with one entry along its first axis for each row of `table`. A
/// sample keeps its shape, and its first axis counts as channels. Throws InputError if the file does not fit.
std::unique_ptr<SampleSource> open_row_array(const settings::Settings& settings, const Table& table,
                                             std::vector<std::string>& notes);

}  // namespace cleanfold::datasets
