#pragma once

#include "reports/html/axis.hpp"
#include "reports/html/pen.hpp"

namespace cleanfold::reports::html {

struct Point {
  double x, y;
};

/// Downsamples to at most `most` points, in order. Each interval keeps its minimum and maximum, so no spike
/// is lost.
std::vector<Point> thinned(const std::vector<Point>& points, std::size_t most);

/// A chart as a self-contained SVG element with its legend, so it can be saved as a file. All text is
/// escaped. A point that the axes cannot show is left out, and leaves a gap in its line.
class Plot {
 public:
  /// The size is that of the area between the axes. Names on the y axis run from the top.
  Plot(std::string title, Axis x, Axis y, double width = 300, double height = 210);

  void line(std::vector<Point> points, const Pen& pen);
  /// `tip` is the tooltip.
  void dots(std::vector<Point> points, const Pen& pen, std::string tip = {});
  void box(Point corner, Point opposite, const std::string& colour, double opacity, std::string tip);
  void text(Point centre, std::string text, const std::string& colour);
  /// A line across the whole area.
  void vertical(double x, const Pen& pen, std::string tip = {});
  void horizontal(double y, const Pen& pen);

  enum class Key { line, dot, line_and_dot, box };
  /// A name that is given again is listed once.
  void legend(const std::string& name, const Pen& pen, Key key);

  bool empty() const { return shapes_.empty(); }
  std::string svg() const;

 private:
  enum class Kind { line, dots, box, text, vertical, horizontal };
  struct Shape {
    Kind kind;
    std::vector<Point> points;
    Pen pen;
    std::string text;
  };
  struct Entry {
    std::string name;
    Pen pen;
    Key key;
  };
  class Drawing;

  std::string title_;
  Axis x_, y_;
  double width_, height_;
  std::vector<Shape> shapes_;
  std::vector<Entry> legend_;
};

}  // namespace cleanfold::reports::html
