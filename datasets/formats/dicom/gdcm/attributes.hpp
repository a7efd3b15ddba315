#pragma once

#include <gdcmDataSet.h>
#include <nlohmann/json.hpp>

namespace cleanfold::datasets {

/// The public attributes that describe an image, by keyword: text without its padding, binary numbers and
/// lookup tables as lists, and sequences as lists of objects. Empty attributes are left out.
nlohmann::json attributes_of(const gdcm::DataSet& elements, int depth = 0);

}  // namespace cleanfold::datasets
