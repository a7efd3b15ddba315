#include "reports/html/plot.hpp"

#include <algorithm>

namespace cleanfold::reports::html {

std::vector<Point> thinned(const std::vector<Point>& points, std::size_t most) {
  if (points.size() <= most) return points;
  const std::size_t stretches = most / 2 - 1;
  const auto boundary = [&](std::size_t i) {
    return points.begin() + static_cast<std::ptrdiff_t>(1 + i * (points.size() - 2) / stretches);
  };
  std::vector<Point> kept = {points.front()};
  for (std::size_t i = 0; i < stretches; ++i) {
    const auto [lowest, highest] = std::ranges::minmax_element(boundary(i), boundary(i + 1), {}, &Point::y);
    kept.push_back(*std::min(lowest, highest));
    kept.push_back(*std::max(lowest, highest));
  }
  kept.push_back(points.back());
  return kept;
}

Plot::Plot(std::string title, Axis x, Axis y, double width, double height)
    : title_(std::move(title)), x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {}

void Plot::line(std::vector<Point> points, const Pen& pen) {
  if (points.empty()) return;
  const Kind kind = points.size() == 1 ? Kind::dots : Kind::line;
  shapes_.push_back({kind, std::move(points), pen});
}

void Plot::dots(std::vector<Point> points, const Pen& pen, std::string tip) {
  if (!points.empty()) shapes_.push_back({Kind::dots, std::move(points), pen, std::move(tip)});
}

void Plot::box(Point corner, Point opposite, const std::string& colour, double opacity, std::string tip) {
  shapes_.push_back({Kind::box, {corner, opposite}, {.colour = colour, .opacity = opacity}, std::move(tip)});
}

void Plot::text(Point centre, std::string text, const std::string& colour) {
  shapes_.push_back({Kind::text, {centre}, {colour}, std::move(text)});
}

void Plot::vertical(double x, const Pen& pen, std::string tip) {
  shapes_.push_back({Kind::vertical, {{x, NAN}}, pen, std::move(tip)});
}

void Plot::horizontal(double y, const Pen& pen) {
  shapes_.push_back({Kind::horizontal, {{NAN, y}}, pen});
}

void Plot::legend(const std::string& name, const Pen& pen, Key key) {
  if (std::ranges::count(legend_, name, &Entry::name) == 0) legend_.push_back({name, pen, key});
}

}  // namespace cleanfold::reports::html
