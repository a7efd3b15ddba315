#include "datasets/masks/values_rule.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold {
namespace {

void remove_from(MaskValues& painted, const MaskValues& taken) {
  std::erase_if(painted.values,
                [&](const std::string& text) { return std::ranges::count(taken.values, text) > 0; });
}

}  // namespace

MaskValuesRule rule_for(const Listing& listing, const Settings::Data& data) {
  std::vector<MaskClass> classes = data.classes;
  MaskValues ignored = data.ignore_label;
  if (classes.empty()) {
    classes = listing.classes;
    for (MaskClass& entry : classes) remove_from(entry.painted, data.ignore_label);
    std::erase_if(classes, [](const MaskClass& entry) { return entry.painted.values.empty(); });
  }
  if (ignored.values.empty()) {
    ignored = listing.ignore_label;
    for (const MaskClass& entry : data.classes) remove_from(ignored, entry.painted);
  }
  // A formatter may sort a TOML table.
  std::ranges::stable_partition(classes,
                                [](const MaskClass& entry) { return lower(entry.name) == "background"; });
  const bool colours = std::ranges::any_of(
      classes, [](const MaskClass& entry) { return entry.painted.values.front().starts_with('#'); });
  try {
    return {ClassTable(classes, ignored), colours};
  } catch (const InputError& error) {
    const std::string origin = !data.classes.empty() ? "data.classes"
                               : classes.empty()     ? "data.ignore_label"
                                                     : listing.table->source();
    throw InputError(origin + ": " + error.what());
  }
}

}  // namespace cleanfold
