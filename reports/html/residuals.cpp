#include <fmt/format.h>

#include <algorithm>

#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_targets = 6;
constexpr std::size_t most_residuals = 1500;  // for each plot

// True along x, predicted along y.
std::vector<Point> pairs_of(const tasks::Samples& samples, const tasks::Outputs& outputs,
                            std::size_t target) {
  const std::size_t width = samples.classes.size();
  std::vector<Point> pairs;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i)
    pairs.push_back({samples.targets[outputs.rows[i] * width + target], outputs.values[i * width + target]});
  std::erase_if(pairs, [](Point pair) { return std::isnan(pair.x); });
  return pairs;
}

double error_of(Point pair) {
  return pair.y - pair.x;
}

std::string target_figures(const ReportContext& context, std::size_t target) {
  const std::string name = shortened(context.samples().classes[target], 24);
  Plot agreement("Predictions: " + name, {"true"}, {"predicted"}, 290, 250);
  Plot residuals("Residuals: " + name, {"predicted"}, {"predicted − true"}, 290, 250);
  Plot errors("Errors: " + name, {.label = "absolute error", .low = 0},
              share_axis("share of samples within it"), 290, 250);
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  bool sampled = false;
  for (const PlottedArm& arm : context.arms) {
    std::vector<Point> pairs = pairs_of(context.samples(), arm.outputs, target);
    if (pairs.empty()) continue;
    // Sort by absolute error, so that an evenly spread subset includes the largest error.
    std::ranges::sort(pairs, {}, [](Point pair) { return std::abs(error_of(pair)); });
    std::vector<Point> within;
    for (const Point& pair : pairs) {
      within.push_back({std::abs(error_of(pair)),
                        static_cast<double>(within.size() + 1) / static_cast<double>(pairs.size())});
      lowest = std::min({lowest, pair.x, pair.y});
      highest = std::max({highest, pair.x, pair.y});
    }
    errors.line(thinned(within, 300), arm.pen);
    errors.legend(arm.name, arm.pen, Plot::Key::line);

    std::vector<Point> drawn = spread(pairs, most_residuals / context.arms.size());
    sampled = sampled || drawn.size() < pairs.size();
    const Pen pen = arm.pen.lighter(drawn.size() > 200 ? 0.9 : 1.4, 0.6);
    agreement.dots(drawn, pen);
    for (Point& pair : drawn) pair = {pair.y, error_of(pair)};
    residuals.dots(drawn, pen);
    for (Plot* plot : {&agreement, &residuals}) plot->legend(arm.name, arm.pen, Plot::Key::dot);
  }
  agreement.line({{lowest, lowest}, {highest, highest}}, guide_pen());
  residuals.horizontal(0, guide_pen());
  const std::string caption = sampled ? fmt::format("{} samples of each arm, the worst among them.",
                                                    most_residuals / context.arms.size())
                                      : "";
  return side_by_side(figure(agreement, caption) + figure(residuals, caption) + figure(errors));
}

}  // namespace

std::string residuals_section(const ReportContext& context) {
  const std::size_t targets = context.samples().classes.size();
  std::string inner;
  for (std::size_t target = 0; target < std::min(targets, most_targets); ++target)
    inner += target_figures(context, target);
  return inner + paragraph(targets > most_targets
                               ? fmt::format("The first {} of {} targets.", most_targets, targets)
                               : "",
                           "note");
}

}  // namespace cleanfold::reports::html
