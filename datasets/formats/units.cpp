#include "datasets/formats/units.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cleanfold::datasets {

std::optional<double> millimetres_in(std::string_view unit) {
  // The micro sign and the Greek mu look alike. ImageJ writes the micro sign as an escape, or in Latin-1.
  constexpr std::array<std::pair<std::string_view, double>, 7> units{{
      {"m meter metre", 1000},
      {"cm centimeter centimetre", 10},
      {"mm millimeter millimetre", 1},
      {"um \u00b5m \u03bcm \\u00b5m \xb5m micron micrometer micrometre", 1e-3},
      {"nm nanometer nanometre", 1e-6},
      {"\u00c5 angstrom", 1e-7},
      {"in inch inches", 25.4},
  }};
  const std::string given = lower(trim(unit));
  const auto is_given = [&](const std::string& name) {
    return given == name || (name.size() > 3 && given == name + 's');
  };
  for (const auto& [names, millimetres] : units) {
    if (std::ranges::any_of(split(names, ' '), is_given)) return millimetres;
  }
  return std::nullopt;
}

}  // namespace cleanfold::datasets
