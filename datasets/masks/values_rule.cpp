#include "datasets/masks/values_rule.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "datasets/masks/blur.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/masks/segments.hpp"

namespace cleanfold::datasets {
namespace {

void remove_from(settings::MaskValues& mask_values, const settings::MaskValues& taken) {
  std::erase_if(mask_values.values,
                [&](const std::string& text) { return std::ranges::count(taken.values, text) > 0; });
}

bool has_only_pictures(const MaskList& list, bool palette_as_colours) {
  return std::ranges::any_of(list.masks, &Mask::is_given) &&
         std::ranges::all_of(list.masks, [&](const Mask& mask) {
           return !mask.is_given() || mask.is_picture(palette_as_colours);
         });
}

}  // namespace

bool MaskValuesRule::needs_histogram(const MaskList& list) const {
  return table.names().empty() || has_only_pictures(list, palette_as_colours);
}

MaskValuesRule MaskValuesRule::with_histogram(const ValueHistogram& histogram, const MaskList& list) const {
  const std::vector<MaskValue> listed = table.mask_values();
  std::set<MaskValue> found;
  for (const auto& entry : histogram) found.insert(entry.first);
  ValueHistogram counted = histogram;
  for (const MaskValue ignored : table.mask_values_of(ignored_class)) counted.erase(ignored);
  MaskValuesRule rule = *this;
  const bool jpeg = std::ranges::any_of(list.masks, &Mask::jpeg);
  if (!has_only_pictures(list, palette_as_colours)) {
    if (jpeg) throw InputError("some masks are JPEG files, and others no 8-bit pictures; save all as PNG");
  } else if (!std::ranges::includes(listed, found) && (jpeg || looks_blurred(counted))) {
    rule.snap_to = table.names().empty() ? true_values(histogram, jpeg) : true_values(histogram, table);
    std::ranges::sort(rule.snap_to);
    found = {rule.snap_to.begin(), rule.snap_to.end()};
  }
  if (table.names().empty()) rule.table = table.with_classes_for(found);
  return rule;
}

MaskValuesRule rule_for(const Listing& listing, const settings::Settings::Data& data, const MaskList& list) {
  std::vector<settings::MaskClass> classes = data.classes;
  settings::MaskValues ignored = data.ignore_label;
  if (classes.empty()) {
    classes = listing.classes;
    for (settings::MaskClass& entry : classes) remove_from(entry.mask_values, data.ignore_label);
    std::erase_if(classes, [](const settings::MaskClass& entry) { return entry.mask_values.values.empty(); });
  }
  if (ignored.empty()) {
    ignored = listing.ignore_label;
    for (const settings::MaskClass& entry : data.classes) remove_from(ignored, entry.mask_values);
  }
  // Move "background" to the front, since a formatter may have sorted the TOML table.
  std::ranges::stable_partition(
      classes, [](const settings::MaskClass& entry) { return lower(entry.name) == "background"; });
  try {
    place_segments(list, classes, ignored);
    const bool colours = std::ranges::any_of(classes, [](const settings::MaskClass& entry) {
      return entry.mask_values.values.front().starts_with('#');
    });
    return {ClassTable(classes, ignored), colours};
  } catch (const InputError& error) {
    const std::string origin = !data.classes.empty()                 ? "data.classes"
                               : classes.empty() && !ignored.empty() ? "data.ignore_label"
                                                                     : listing.table->source();
    throw InputError(origin + ": " + error.what());
  }
}

}  // namespace cleanfold::datasets
