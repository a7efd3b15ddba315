#include "datasets/masks/class_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// More values than this, with gaps between them, are more likely to be blurred edges than classes.
constexpr std::size_t most_scattered_values = 64;

}  // namespace

MaskValue MaskValue::of_number(double value) {
  // A NIfTI file that was scaled into integers gives 0.99998 for 1.
  if (!(std::abs(value - std::round(value)) <= 0.01)) {
    throw InputError(fmt::format(
        "expected the whole numbers of classes, found {:.6g}; threshold probabilities, and resample masks by "
        "nearest neighbour",
        value));
  }
  if (std::abs(value) >= most)
    throw InputError(fmt::format("expected values below {}, found {}; renumber the classes", most, value));
  return MaskValue(static_cast<std::int32_t>(std::lround(value)));
}

MaskValue MaskValue::of_colour(int red, int green, int blue) {
  return MaskValue(red == green && red == blue ? red : 2 * most + (red << 16 | green << 8 | blue));
}

MaskValue MaskValue::parse(const std::string& text) {
  if (!text.starts_with('#')) return of_number(std::stod(text));
  const int rgb = std::stoi(text.substr(1), nullptr, 16);
  return of_colour(rgb >> 16, rgb >> 8 & 255, rgb & 255);
}

std::string MaskValue::text(bool as_colour) const {
  return is_colour() || (as_colour && has_rgb()) ? fmt::format("#{:06x}", rgb()) : std::to_string(code_);
}

ClassTable::ClassTable(const std::vector<settings::MaskClass>& classes, const settings::MaskValues& ignored) {
  for (const std::string& text : ignored.values)
    add(ignored_.emplace_back(MaskValue::parse(text)), ignored_class);
  for (const std::string& name : ignored.segments) add(name, ignored_class);
  if (classes.empty()) return;
  if (classes.size() < 2 || classes.size() > ignored_class) {
    throw InputError(fmt::format("expected 2 to {} classes, of which the first is the background, found {}",
                                 ignored_class, classes.size()));
  }
  for (const settings::MaskClass& entry : classes) {
    if (!entry.parts.empty()) overlaps_[entry.parts] = static_cast<std::uint8_t>(names_.size());
    names_.push_back(entry.name);
    std::vector<MaskValue>& mask_values = paints_.emplace_back();
    for (const std::string& text : entry.mask_values.values)
      add(mask_values.emplace_back(MaskValue::parse(text)), static_cast<std::uint8_t>(names_.size() - 1));
    for (const std::string& name : entry.mask_values.segments)
      add(name, static_cast<std::uint8_t>(names_.size() - 1));
  }
  check();
}

ClassTable ClassTable::with_classes_for(const std::set<MaskValue>& found) const {
  std::vector<MaskValue> mask_values;
  std::ranges::copy_if(found, std::back_inserter(mask_values),
                       [&](MaskValue mask_value) { return !numbers_.contains(mask_value); });
  const bool coloured =
      std::ranges::any_of(mask_values, [](MaskValue mask_value) { return mask_value.is_colour(); });
  if (coloured && std::ranges::all_of(mask_values, [](MaskValue mask_value) { return mask_value.has_rgb(); }))
    std::ranges::sort(mask_values, {}, [](MaskValue mask_value) { return mask_value.rgb(); });
  ClassTable table = *this;
  for (const MaskValue mask_value : mask_values) table.names_.push_back(mask_value.text(coloured));
  if (mask_values.size() < 2) {
    throw InputError(fmt::format(
        "expected a background and at least one class in the masks, found {}; check data.label and "
        "data.ignore_label",
        mask_values.empty() ? "nothing but ignored values" : "only the value " + table.names_[0]));
  }
  const bool consecutive =
      mask_values.back().number() - mask_values.front().number() + 1 == std::ssize(mask_values);
  if (mask_values.size() > (consecutive ? ignored_class : most_scattered_values)) {
    throw InputError(fmt::format(
        "the masks hold {} different values ({}), too many to be taken for classes; if their edges were "
        "blurred by resizing or JPEG, save them without that, and else group the values into at most {} "
        "classes in data.classes",
        mask_values.size(), list_some(table.names_), ignored_class));
  }
  for (const MaskValue mask_value : mask_values) {
    table.add(mask_value, static_cast<std::uint8_t>(table.paints_.size()));
    table.paints_.push_back({mask_value});
  }
  table.check();
  return table;
}

ClassTable ClassTable::with_overlaps(const std::set<std::vector<int>>& overlaps) const {
  if (names_.size() + overlaps.size() > ignored_class) {
    throw InputError(
        fmt::format("the segments overlap in {} ways, and with those there would be over {} classes; join "
                    "some segments in data.classes, or remove data.overlapping",
                    overlaps.size(), ignored_class));
  }
  ClassTable table = *this;
  int value = 0;
  for (const std::vector<int>& parts : overlaps) {
    while (table.numbers_.contains(MaskValue::of_number(value))) ++value;
    const auto number = static_cast<std::uint8_t>(table.names_.size());
    std::vector<std::string> names;
    for (const int part : parts) names.push_back(names_[part]);
    table.names_.push_back(fmt::format("{}", fmt::join(names, " + ")));
    table.paints_.push_back({MaskValue::of_number(value)});
    table.add(table.paints_.back().front(), number);
    table.overlaps_[parts] = number;
  }
  return table;
}

void ClassTable::add(MaskValue mask_value, std::uint8_t number) {
  const std::uint8_t earlier = numbers_.emplace(mask_value, number).first->second;
  if (earlier == number) return;
  throw InputError(fmt::format("{} stands for both {} and {}; keep it in one", mask_value.text(),
                               earlier == ignored_class ? "data.ignore_label" : in_quotes(names_[earlier]),
                               in_quotes(names_[number])));
}

void ClassTable::add(const std::string& segment, std::uint8_t number) {
  if (segments_.try_emplace(normalize_unicode(segment), segment, number).first->second.second == number)
    return;
  throw InputError(fmt::format("the segment {} is listed twice; keep it in one class", in_quotes(segment)));
}

void ClassTable::check() const {
  if (!has_colours()) return;
  for (const auto& [mask_value, number] : numbers_) {
    if (mask_value.has_rgb()) continue;
    throw InputError(fmt::format("there are both colours and the number {}, which is no grey; use one kind",
                                 mask_value.text()));
  }
}

const std::vector<MaskValue>& ClassTable::mask_values_of(std::size_t number) const {
  return number == ignored_class ? ignored_ : paints_.at(number);
}

std::uint8_t ClassTable::class_of(MaskValue mask_value) const {
  if (const auto known = numbers_.find(mask_value); known != numbers_.end()) return known->second;
  std::vector<std::string> known;
  for (const auto& entry : numbers_) known.push_back(entry.first.text(has_colours()));
  throw InputError(fmt::format(
      "expected the values of the classes ({}), found {}; add it to data.classes or data.ignore_label",
      list_some(known), mask_value.text(has_colours())));
}

std::uint8_t ClassTable::class_of(const Segment& segment) const {
  return segments_.at(normalize_unicode(segment.name)).second;
}

std::vector<MaskValue> ClassTable::mask_values() const {
  std::vector<MaskValue> all;
  for (const auto& entry : numbers_) all.push_back(entry.first);
  return all;
}

std::vector<std::string> ClassTable::segments_of(std::size_t number) const {
  std::vector<std::string> names;
  for (const auto& [folded, segment] : segments_) {
    if (segment.second == number) names.push_back(segment.first);
  }
  return names;
}

bool ClassTable::has_colours() const {
  return !numbers_.empty() && numbers_.rbegin()->first.is_colour();
}

std::string ClassTable::fingerprint() const {
  std::string text;
  for (const auto& [mask_value, number] : numbers_) text += fmt::format("{}:{} ", mask_value.text(), number);
  for (const auto& [folded, segment] : segments_) text += fmt::format("{:?}:{} ", folded, segment.second);
  for (const auto& [parts, number] : overlaps_) text += fmt::format("{}:{} ", parts, number);
  return text;
}

}  // namespace cleanfold::datasets
