#pragma once

#include <string_view>

#include "datasets/formats/records.hpp"

namespace cleanfold::datasets {

/// `text` is the result of to_utf8(). The delimiter and the header's line are detected, with the `expected`
/// column names deciding first. Errors are reported as by collect_records().
TableFile parse_csv(std::string_view text, const std::string& source,
                    const std::vector<std::string>& expected, Problems& problems);

}  // namespace cleanfold::datasets
