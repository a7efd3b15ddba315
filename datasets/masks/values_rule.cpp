#include "datasets/masks/values_rule.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "datasets/masks/blur.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/masks/segments.hpp"

namespace cleanfold {
namespace {

void remove_from(MaskValues& painted, const MaskValues& taken) {
  std::erase_if(painted.values,
                [&](const std::string& text) { return std::ranges::count(taken.values, text) > 0; });
}

bool has_only_pictures(const MaskList& list, bool palette_as_colours) {
  return std::ranges::any_of(list.masks, &Mask::is_given) &&
         std::ranges::all_of(list.masks, [&](const Mask& mask) {
           return !mask.is_given() || mask.is_picture(palette_as_colours);
         });
}

}  // namespace

bool MaskValuesRule::needs_census(const MaskList& list) const {
  return table.names().empty() || has_only_pictures(list, palette_as_colours);
}

MaskValuesRule MaskValuesRule::with_census(const Census& census, const MaskList& list) const {
  const std::vector<Paint> listed = table.paints();
  std::set<Paint> found;
  for (const auto& entry : census) found.insert(entry.first);
  Census counted = census;
  for (const Paint ignored : table.paints_of(ignored_class)) counted.erase(ignored);
  MaskValuesRule rule = *this;
  const bool jpeg = std::ranges::any_of(list.masks, &Mask::jpeg);
  if (!has_only_pictures(list, palette_as_colours)) {
    if (jpeg) throw InputError("some masks are JPEG files, and others no 8-bit pictures; save all as PNG");
  } else if (!std::ranges::includes(listed, found) && (jpeg || looks_blurred(counted))) {
    rule.sharpen_to = table.names().empty() ? true_values(census, jpeg) : true_values(census, table);
    std::ranges::sort(rule.sharpen_to);
    found = {rule.sharpen_to.begin(), rule.sharpen_to.end()};
  }
  if (table.names().empty()) rule.table = table.with_classes_for(found);
  return rule;
}

MaskValuesRule rule_for(const Listing& listing, const Settings::Data& data, const MaskList& list) {
  std::vector<MaskClass> classes = data.classes;
  MaskValues ignored = data.ignore_label;
  if (classes.empty()) {
    classes = listing.classes;
    for (MaskClass& entry : classes) remove_from(entry.painted, data.ignore_label);
    std::erase_if(classes, [](const MaskClass& entry) { return entry.painted.values.empty(); });
  }
  if (ignored.empty()) {
    ignored = listing.ignore_label;
    for (const MaskClass& entry : data.classes) remove_from(ignored, entry.painted);
  }
  // Move "background" to the front, since a formatter may have sorted the TOML table.
  std::ranges::stable_partition(classes,
                                [](const MaskClass& entry) { return lower(entry.name) == "background"; });
  try {
    place_segments(list, classes, ignored);
    const bool colours = std::ranges::any_of(
        classes, [](const MaskClass& entry) { return entry.painted.values.front().starts_with('#'); });
    return {ClassTable(classes, ignored), colours};
  } catch (const InputError& error) {
    const std::string origin = !data.classes.empty()                 ? "data.classes"
                               : classes.empty() && !ignored.empty() ? "data.ignore_label"
                                                                     : listing.table->source();
    throw InputError(origin + ": " + error.what());
  }
}

}  // namespace cleanfold
