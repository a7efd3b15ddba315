#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "reports/escape.hpp"
#include "reports/html/plot.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr double top = 30;
constexpr double right = 14;
constexpr double line_height = 16;

bool is_shown(Point point) {
  return std::isfinite(point.x) && std::isfinite(point.y);
}

std::string tip_of(const std::string& text) {
  return text.empty() ? "" : "<title>" + html_text(text) + "</title>";
}

std::string label(Point at, const std::string& text, std::string_view attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", at.x, at.y, attributes, html_text(text));
}

std::string turned(Point at, const std::string& text, int degrees, const char* anchor) {
  return label(at, text,
               fmt::format(R"svg(text-anchor="{}" transform="rotate({} {:.1f} {:.1f})")svg", anchor, degrees,
                           at.x, at.y));
}

std::string stroke(const std::vector<Point>& points, const Pen& pen, const std::string& tip = {}) {
  std::string path;
  bool joined = false;
  for (const Point& point : points) {
    if (is_shown(point)) path += fmt::format("{}{:.1f} {:.1f}", joined ? 'L' : 'M', point.x, point.y);
    joined = is_shown(point);
  }
  return fmt::format(
      R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-opacity="{}" stroke-dasharray="{}">{}</path>)",
      path, pen.colour, pen.width, pen.opacity, pen.dash.empty() ? "none" : pen.dash, tip_of(tip));
}

// An SVG path, relative to the marker's centre.
std::string marker_outline(Marker marker, double r) {
  switch (marker) {
    case Marker::circle:
      return fmt::format("m{0:g} 0a{1:g} {1:g} 0 1 0 {2:g} 0a{1:g} {1:g} 0 1 0 {3:g} 0", -r, r, 2 * r,
                         -2 * r);
    case Marker::square:
      return fmt::format("m{0:g} {0:g}h{1:g}v{1:g}h-{1:g}z", -0.9 * r, 1.8 * r);
    case Marker::triangle:
      return fmt::format("m0 -{0:g}l{0:g} {1:g}h-{2:g}z", 1.2 * r, 2 * r, 2.4 * r);
    case Marker::diamond:
      return fmt::format("m0 -{0:g}l{0:g} {0:g}l-{0:g} {0:g}l-{0:g} -{0:g}z", 1.25 * r);
    case Marker::wedge:
      return fmt::format("m0 {0:g}l{0:g} -{1:g}h-{2:g}z", 1.2 * r, 2 * r, 2.4 * r);
    case Marker::cross:
      break;
  }
  return fmt::format("m-{0:g} -{0:g}l{1:g} {1:g}m0 -{1:g}l-{1:g} {1:g}", r, 2 * r);
}

std::string markers(const std::vector<Point>& points, const Pen& pen, const std::string& tip = {}) {
  const std::string outline = marker_outline(pen.marker, 2 * pen.width);
  std::string path;
  for (const Point& point : points) {
    if (is_shown(point)) path += fmt::format("M{:.1f} {:.1f}{}", point.x, point.y, outline);
  }
  const std::string edge =
      pen.marker == Marker::cross ? fmt::format(R"( stroke="{}" stroke-width="2")", pen.colour) : "";
  return fmt::format(R"(<path d="{}" fill="{}" fill-opacity="{}"{}>{}</path>)", path, pen.colour, pen.opacity,
                     edge, tip_of(tip));
}

std::string rectangle(Point a, Point b, const Pen& pen, const std::string& tip = {}) {
  if (!is_shown(a) || !is_shown(b)) return "";
  return fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" fill-opacity="{:.2f}" stroke="#fff" )"
      R"(stroke-width="{}">{}</rect>)",
      std::min(a.x, b.x), std::min(a.y, b.y), std::max(std::abs(a.x - b.x), 1.0), std::abs(a.y - b.y),
      pen.colour, pen.opacity, std::min(std::abs(a.x - b.x), std::abs(a.y - b.y)) > 4 ? 1 : 0, tip_of(tip));
}

double widest(const std::vector<Tick>& ticks) {
  double width = 0;
  for (const Tick& tick : ticks) {
    for (const std::string& line : split(tick.text, '\n')) width = std::max(width, text_width(line));
  }
  return width;
}

}  // namespace

class Plot::Drawing {
 public:
  explicit Drawing(const Plot& plot)
      : plot_(plot),
        x_(plot.x_, values(&Point::x)),
        y_(plot.y_, values(&Point::y)),
        x_ticks_(x_.ticks(static_cast<int>(plot.width_ / (plot.x_.names.empty() ? 48 : 15)))),
        y_ticks_(y_.ticks(static_cast<int>(plot.height_ / (plot.y_.names.empty() ? 34 : 13)))),
        slanted_(widest(x_ticks_) + 6 > plot.width_ / static_cast<double>(std::max(x_ticks_.size(), 1UL))),
        left_(std::max({widest(y_ticks_) + (plot.y_.label.empty() ? 14 : 32), 52.0,
                        slanted_ ? 0.72 * widest(x_ticks_) : 0})),
        width_(std::max(left_ + plot.width_ + right, 1.35 * text_width(plot.title_) + left_)),
        bottom_(top + plot.height_) {}

  std::string svg() const {
    double y = bottom_ + (slanted_ ? 16 + 0.72 * widest(x_ticks_) : 18);
    std::string body = label({left_, 18}, plot_.title_, R"(font-size="13" font-weight="bold")") + axes();
    if (!plot_.x_.label.empty())
      body += label({left_ + plot_.width_ / 2, y += line_height}, plot_.x_.label, R"(text-anchor="middle")");
    if (!plot_.y_.label.empty())
      body += turned({left_ - widest(y_ticks_) - 18, top + plot_.height_ / 2}, plot_.y_.label, -90, "middle");
    for (const Shape& shape : plot_.shapes_) body += draw(shape);
    body += legend(y);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
        R"(role="img" aria-label="{2}" font-family="Helvetica, Arial, sans-serif" font-size="11.5" fill="#222" )"
        R"(stroke-linejoin="round"><rect width="100%" height="100%" fill="#fff"/>{3}</svg>)",
        width_, y + 8, html_text(plot_.title_), body);
  }

 private:
  std::vector<double> values(double Point::* coordinate) const {
    std::vector<double> all;
    for (const Shape& shape : plot_.shapes_) {
      for (const Point& point : shape.points) all.push_back(point.*coordinate);
    }
    return all;
  }

  Point place(Point point) const {
    const double up = y_.place(point.y);
    return {left_ + x_.place(point.x) * plot_.width_,
            top + (plot_.y_.names.empty() ? 1 - up : up) * plot_.height_};
  }

  std::string axes() const {
    const Pen grid{.colour = "#e8e8e8", .width = 1};
    const double end = left_ + plot_.width_;
    std::string text;
    for (const Tick& tick : x_ticks_) {
      const double x = place({tick.value, 0}).x;
      if (plot_.x_.names.empty()) text += stroke({{x, top}, {x, bottom_}}, grid);
      text += slanted_ ? turned({x + 3, bottom_ + 12}, tick.text, -45, "end")
                       : label({x, bottom_ + 16}, tick.text, R"(text-anchor="middle")");
    }
    for (const Tick& tick : y_ticks_) {
      const double y = place({0, tick.value}).y;
      if (plot_.y_.names.empty()) text += stroke({{left_, y}, {end, y}}, grid);
      const std::vector<std::string> lines = split(tick.text, '\n');
      double line_y = y + 4 - 6.5 * static_cast<double>(lines.size() - 1);
      for (const std::string& line : lines)
        text += label({left_ - 6, std::exchange(line_y, line_y + 13)}, line, R"(text-anchor="end")");
    }
    return text + stroke({{left_, top}, {left_, bottom_}, {end, bottom_}}, {.colour = "#666666", .width = 1});
  }

  std::string draw(const Shape& shape) const {
    std::vector<Point> points;
    for (const Point& point : shape.points) points.push_back(place(point));
    const auto [x, y] = points.front();
    switch (shape.kind) {
      case Kind::line:
        return stroke(points, shape.pen);
      case Kind::dots:
        return markers(points, shape.pen, shape.text);
      case Kind::box:
        return rectangle(points[0], points[1], shape.pen, shape.text);
      case Kind::text:
        return label(
            {x, y + 4}, shape.text,
            fmt::format(R"(text-anchor="middle" fill="{}" pointer-events="none")", shape.pen.colour));
      case Kind::vertical:
        return stroke({{x, top}, {x, bottom_}}, shape.pen.lighter(1, 0.6)) +
               (shape.text.empty() ? "" : markers({{x, top}}, shape.pen, shape.text));
      case Kind::horizontal:
        break;
    }
    return stroke({{left_, y}, {left_ + plot_.width_, y}}, shape.pen);
  }

  // Draws the legend in rows below `y`, and advances `y` to the last row.
  std::string legend(double& y) const {
    std::string text;
    const double start = left_ < 100 ? left_ : 52;
    double x = width_;
    if (!plot_.legend_.empty()) y += 4;
    for (const Entry& entry : plot_.legend_) {
      const std::string name = shortened(entry.name, static_cast<std::size_t>((width_ - start - 30) / 6.2));
      const double key = entry.key == Key::dot || entry.key == Key::box ? 11 : 24;
      if (x + key + 5 + text_width(name) > width_) {
        x = start;
        y += line_height;
      }
      const double middle = y - 4;
      if (entry.key == Key::box) text += rectangle({x, middle - 5}, {x + key, middle + 5}, entry.pen);
      if (entry.key == Key::line || entry.key == Key::line_and_dot)
        text += stroke({{x, middle}, {x + key, middle}}, entry.pen);
      if (entry.key == Key::dot || entry.key == Key::line_and_dot)
        text += markers({{x + key / 2, middle}}, entry.pen);
      text += label({x + key + 5, y}, name, "");
      x += key + 15 + text_width(name);
    }
    return text;
  }

  const Plot& plot_;
  Scale x_, y_;
  std::vector<Tick> x_ticks_, y_ticks_;
  bool slanted_;  // the names along x do not fit side by side
  double left_, width_, bottom_;
};

std::string Plot::svg() const {
  return Drawing(*this).svg();
}

}  // namespace cleanfold::reports::html
