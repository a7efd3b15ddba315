#pragma once

#include <array>
#include <string>

namespace cleanfold::reports::html {

enum class Marker { circle, square, triangle, diamond, wedge, cross };

struct Pen {
  std::string colour = "#222222";
  std::string dash;  // as in SVG; empty for a solid line
  Marker marker = Marker::circle;
  double width = 1.8;  // the line width; a marker's radius is twice this
  double opacity = 1;

  Pen lighter(double new_width, double new_opacity) const {
    return {colour, dash, marker, new_width, new_opacity};
  }
};

/// Okabe and Ito's colours, which the colour-blind can tell apart, in an order that alternates dark and
/// light.
inline constexpr std::array<const char*, 8> palette = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                       "#d55e00", "#56b4e9", "#444444", "#f0e442"};

/// The pen of a series. Pens also differ in dashes and markers, so they stay distinct in greyscale print.
inline Pen series_pen(std::size_t number) {
  constexpr std::array dashes = {"", "7 3", "2 2.5", "8 3 2 3"};
  return {palette.at(number % palette.size()), dashes.at(number % dashes.size()),
          static_cast<Marker>(number % 5)};
}

/// For reference lines: chance, zero, a diagonal.
inline Pen guide_pen() {
  return {.colour = "#888888", .dash = "3 3", .width = 1};
}

}  // namespace cleanfold::reports::html
