#include "datasets/masks/values_rule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "datasets/masks/blur.hpp"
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

// The listed values that stand for those that were found, and those that are far from all of them.
std::vector<Paint> listed_values(std::vector<Paint> listed, std::vector<Paint> found) {
  std::erase_if(listed, [](Paint paint) { return !paint.has_rgb(); });
  for (Paint& value : found) {
    if (listed.empty() || distance(nearest_of(listed, value), value) > ringing) {
      throw InputError(fmt::format(
          "the masks have areas of about {}, which is no class; add it to data.classes or data.ignore_label",
          value.text()));
    }
    value = nearest_of(listed, value);
  }
  for (const Paint paint : listed) {
    if (distance(nearest_of(found, paint), paint) > 2 * ringing) found.push_back(paint);
  }
  return found;
}

}  // namespace

bool MaskValuesRule::needs_census(const MaskList& list) const {
  return table.names().empty() || has_only_pictures(list, palette_as_colours);
}

MaskValuesRule MaskValuesRule::with_census(const Census& census, const MaskList& list) const {
  const std::vector<Paint> listed = table.paints();
  std::set<Paint> found;
  for (const auto& entry : census) found.insert(entry.first);
  MaskValuesRule rule = *this;
  const bool jpeg = std::ranges::any_of(list.masks, &Mask::jpeg);
  if (!has_only_pictures(list, palette_as_colours)) {
    if (jpeg) throw InputError("some masks are JPEG files, and others no 8-bit pictures; save all as PNG");
  } else if (!std::ranges::includes(listed, found) && (jpeg || looks_blurred(census))) {
    rule.sharpen_to = true_values(census);
    if (!table.names().empty()) rule.sharpen_to = listed_values(listed, rule.sharpen_to);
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
  // A formatter may sort a TOML table.
  std::ranges::stable_partition(classes,
                                [](const MaskClass& entry) { return lower(entry.name) == "background"; });
  try {
    place_segments(list, classes, ignored);
    const bool colours = std::ranges::any_of(
        classes, [](const MaskClass& entry) { return entry.painted.values.front().starts_with('#'); });
    return {ClassTable(classes, ignored), colours};
  } catch (const InputError& error) {
    const std::string origin = !data.classes.empty() ? "data.classes"
                               : classes.empty()     ? "data.ignore_label"
                                                     : listing.table->source();
    throw InputError(origin + ": " + error.what());
  }
}

}  // namespace cleanfold
