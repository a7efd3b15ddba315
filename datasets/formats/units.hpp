#pragma once

#include <optional>
#include <string_view>

namespace cleanfold::datasets {

/// The millimetres in a unit of length, as NRRD, ImageJ and OME spell it. nullopt for any other word.
std::optional<double> millimetres_in(std::string_view unit);

}  // namespace cleanfold::datasets
