#pragma once

#include <string_view>

#include "datasets/formats/records.hpp"

namespace cleanfold {

/// `text` is as to_utf8() gives it. The delimiter and the header's line are found out, and the names of
/// `expected` columns settle any doubt about them. Faults are reported as by collect_records().
TableFile parse_csv(std::string_view text, const std::string& source,
                    const std::vector<std::string>& expected, Problems& problems);

}  // namespace cleanfold
