#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// What a position of a mask holds: a whole number, or a colour. A grey colour is its number, as programs
/// save the one for the other.
class Paint {
 public:
  /// Up to here, float32 holds every whole number.
  static constexpr std::int32_t most = 1 << 24;

  Paint() = default;
  /// Throws InputError, with the reason alone, unless the value is nearly whole and within `most`.
  static Paint of_number(double value);
  static Paint of_colour(int red, int green, int blue);
  /// As in MaskValues.
  static Paint parse(const std::string& text);

  bool is_colour() const { return code_ > most; }
  /// Whether it is a colour, or a number that stands for a grey.
  bool has_rgb() const { return is_colour() || (code_ >= 0 && code_ <= 255); }
  std::int32_t rgb() const { return is_colour() ? code_ - 2 * most : code_ * 0x010101; }
  std::int32_t number() const { return code_; }
  /// With `as_colour`, a number that stands for a grey is written as that.
  std::string text(bool as_colour = false) const;
  auto operator<=>(const Paint&) const = default;

 private:
  explicit Paint(std::int32_t code) : code_(code) {}

  std::int32_t code_ = 0;
};

/// What stands for each class in the masks.
class ClassTable {
 public:
  /// Throws InputError, with the reason alone, if a value has two meanings, or if there are too few or too
  /// many classes. Without `classes`, it only knows what is ignored.
  ClassTable(const std::vector<MaskClass>& classes, const MaskValues& ignored);
  /// The same, with a class for each of `found` that is not ignored, in ascending order.
  ClassTable with_classes_for(const std::set<Paint>& found) const;

  const std::vector<std::string>& names() const { return names_; }
  /// Of a class, or of ignored_class. The first is what predictions are written with.
  const std::vector<Paint>& paints_of(std::size_t number) const;
  /// Throws InputError, with the reason alone, for a value that it lacks.
  std::uint8_t class_of(Paint paint) const;
  std::uint8_t class_of(const Segment& segment) const;
  /// Of all classes, and those that are ignored.
  std::vector<Paint> paints() const;
  /// The names of the segments of a class, or of ignored_class.
  std::vector<std::string> segments_of(std::size_t number) const;
  bool has_colours() const;
  /// All that the numbering depends on.
  std::string fingerprint() const;

 private:
  void add(Paint paint, std::uint8_t number);
  void add(const std::string& segment, std::uint8_t number);
  void check() const;

  std::vector<std::string> names_;
  std::vector<std::vector<Paint>> paints_;
  std::vector<Paint> ignored_;
  std::map<Paint, std::uint8_t> numbers_;
  std::map<std::string, std::pair<std::string, std::uint8_t>> segments_;  // by their folded names
};

}  // namespace cleanfold
