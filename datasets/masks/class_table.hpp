#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The value of a mask at one position: an integer or an RGB colour. A grey colour equals the integer of its
/// level, since programs save grey masks in either form.
class MaskValue {
 public:
  /// float32 represents every integer up to this exactly.
  static constexpr std::int32_t most = 1 << 24;

  MaskValue() = default;
  /// Throws InputError, with the reason alone, unless the value is nearly whole and within `most`.
  static MaskValue of_number(double value);
  static MaskValue of_colour(int red, int green, int blue);
  /// Parses a number or "#rrggbb", as in MaskValues.
  static MaskValue parse(const std::string& text);

  bool is_colour() const { return code_ > most; }
  /// Whether it is a colour, or a number that stands for a grey.
  bool has_rgb() const { return is_colour() || (code_ >= 0 && code_ <= 255); }
  std::int32_t rgb() const { return is_colour() ? code_ - 2 * most : code_ * 0x010101; }
  std::int32_t number() const { return code_; }
  /// With `as_colour`, a number from 0 to 255 is written as a grey colour, "#rrggbb".
  std::string text(bool as_colour = false) const;
  auto operator<=>(const MaskValue&) const = default;

 private:
  explicit MaskValue(std::int32_t code) : code_(code) {}

  std::int32_t code_ = 0;
};

/// Maps the values and segment names in masks to class numbers.
class ClassTable {
 public:
  /// Throws InputError, with the reason alone, if a value has two meanings, or if there are too few or too
  /// many classes. If `classes` is empty, the table holds only the ignored values.
  ClassTable(const std::vector<settings::MaskClass>& classes, const settings::MaskValues& ignored);
  /// A copy of this table with a class for each value in `found` that is not ignored, in ascending order.
  ClassTable with_classes_for(const std::set<MaskValue>& found) const;

  /// A copy of this table with a class for each of these overlaps of its classes, and an unused value for it.
  ClassTable with_overlaps(const std::set<std::vector<int>>& overlaps) const;

  const std::vector<std::string>& names() const { return names_; }
  /// The values of a class, or of ignored_class. Predictions are written with the first.
  const std::vector<MaskValue>& mask_values_of(std::size_t number) const;
  /// Throws InputError, with the reason alone, for a value that is not in the table.
  std::uint8_t class_of(MaskValue mask_value) const;
  std::uint8_t class_of(const Segment& segment) const;
  /// The values of all classes, and the ignored values.
  std::vector<MaskValue> mask_values() const;
  /// The names of the segments of a class, or of ignored_class.
  std::vector<std::string> segments_of(std::size_t number) const;
  /// The classes that stand for an overlap, by the ascending numbers of the classes that overlap.
  const std::map<std::vector<int>, std::uint8_t>& overlaps() const { return overlaps_; }
  bool has_colours() const;
  /// A text with the whole mapping to class numbers, for cache keys.
  std::string fingerprint() const;

 private:
  void add(MaskValue mask_value, std::uint8_t number);
  void add(const std::string& segment, std::uint8_t number);
  void check() const;

  std::vector<std::string> names_;
  std::vector<std::vector<MaskValue>> paints_;
  std::vector<MaskValue> ignored_;
  std::map<MaskValue, std::uint8_t> numbers_;
  std::map<std::vector<int>, std::uint8_t> overlaps_;
  std::map<std::string, std::pair<std::string, std::uint8_t>> segments_;  // keyed by normalize_unicode(name)
};

}  // namespace cleanfold::datasets
