#include "reports/html/curves.hpp"

#include <algorithm>

namespace cleanfold::reports::html {
namespace {

std::vector<tasks::Threshold> thresholds_with_both(const std::vector<tasks::Ranked>& ranking) {
  std::vector<tasks::Threshold> thresholds = tasks::thresholds_of(ranking);
  if (!thresholds.empty() &&
      (thresholds.back().true_positives == 0 || thresholds.back().false_positives == 0))
    return {};
  return thresholds;
}

// On a vertical segment, returns the height of its last point.
double height_at(const std::vector<Point>& curve, double x) {
  const auto after = std::ranges::upper_bound(curve, x, {}, &Point::x);
  const Point& before = *(after - 1);
  return after == curve.end() ? before.y
                              : std::lerp(before.y, after->y, (x - before.x) / (after->x - before.x));
}

}  // namespace

std::vector<Point> roc_curve(const std::vector<tasks::Ranked>& ranking) {
  const std::vector<tasks::Threshold> thresholds = thresholds_with_both(ranking);
  if (thresholds.empty()) return {};
  std::vector<Point> curve = {{0, 0}};
  for (const tasks::Threshold& at : thresholds)
    curve.push_back({at.false_positives / thresholds.back().false_positives,
                     at.true_positives / thresholds.back().true_positives});
  return curve;
}

std::vector<Point> precision_recall_curve(const std::vector<tasks::Ranked>& ranking) {
  const std::vector<tasks::Threshold> thresholds = thresholds_with_both(ranking);
  std::vector<Point> curve;
  double true_positives = 0;
  for (const tasks::Threshold& at : thresholds) {
    if (at.true_positives == true_positives) continue;
    const double precision = at.true_positives / (at.true_positives + at.false_positives);
    curve.push_back({true_positives / thresholds.back().true_positives, precision});
    curve.push_back({at.true_positives / thresholds.back().true_positives, precision});
    true_positives = at.true_positives;
  }
  return curve;
}

std::vector<Point> calibration_curve(const std::vector<tasks::Ranked>& ranking) {
  const std::size_t bins = std::clamp<std::size_t>(ranking.size() / 15, 1, 10);
  std::vector<Point> curve;
  Point sum{0, 0};
  double count = 0;
  for (std::size_t i = 0, bin = 1; i < ranking.size(); ++i) {
    sum.x += ranking[i].score;
    sum.y += ranking[i].positive ? 1 : 0;
    ++count;
    const bool tied = i + 1 < ranking.size() && ranking[i + 1].score == ranking[i].score;
    if (tied || (i + 1) * bins < bin * ranking.size()) continue;
    curve.push_back({sum.x / count, sum.y / count});
    sum = {0, 0};
    count = 0;
    bin = (i + 1) * bins / ranking.size() + 1;
  }
  return curve;
}

double area_under(const std::vector<Point>& curve) {
  double area = 0;
  for (std::size_t i = 1; i < curve.size(); ++i)
    area += (curve[i].x - curve[i - 1].x) * (curve[i].y + curve[i - 1].y) / 2;
  return area;
}

std::vector<Point> mean_curve(const std::vector<std::vector<Point>>& curves) {
  constexpr int steps = 200;
  std::vector<Point> mean;
  for (int step = 0; step <= steps; ++step) {
    Point point{static_cast<double>(step) / steps, 0};
    for (const auto& curve : curves)
      point.y += height_at(curve, point.x) / static_cast<double>(curves.size());
    mean.push_back(point);
  }
  return mean;
}

}  // namespace cleanfold::reports::html
