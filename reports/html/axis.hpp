#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace cleanfold::reports::html {

enum class Spacing { linear, whole, log10, log2 };

struct Axis {
  std::string label;
  Spacing spacing = Spacing::linear;
  double low = NAN;  // NaN: fit to the values
  double high = NAN;
  std::vector<std::string> names;  // labels for 0, 1, 2... instead of numbers; up to two lines each on y
};

inline Axis share_axis(std::string label) {
  return {std::move(label), Spacing::linear, 0, 1};
}
inline Axis named_axis(std::string label, std::vector<std::string> names) {
  return {.label = std::move(label), .names = std::move(names)};
}

struct Tick {
  double value;
  std::string text;
};

/// An axis fitted to the values that are drawn along it. It has a valid range for any values.
class Scale {
 public:
  Scale(const Axis& axis, const std::vector<double>& values);

  /// From 0 at the low end to 1 at the high end; NaN for a value that the axis cannot show.
  double place(double value) const;
  /// About `wanted` round numbers, or up to that many of the names.
  std::vector<Tick> ticks(int wanted) const;

 private:
  bool logarithmic() const { return axis_.spacing == Spacing::log10 || axis_.spacing == Spacing::log2; }
  double stretched(double value) const;

  Axis axis_;
  double low_ = HUGE_VAL;  // both bounds are after stretched()
  double high_ = -HUGE_VAL;
};

/// Shortens the text to at most `most` characters, without splitting a UTF-8 character.
std::string shortened(const std::string& text, std::size_t most);
/// About how wide the text is in a plot's font.
double text_width(const std::string& text);

}  // namespace cleanfold::reports::html
