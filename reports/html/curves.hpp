#pragma once

#include "reports/html/plot.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::reports::html {

// The ROC and precision-recall curves are empty unless there are both positives and negatives.

/// True positive rate against false positive rate. The area under the curve is the AUC.
std::vector<Point> roc_curve(const std::vector<tasks::Ranked>& ranking);
/// Precision against recall, in steps. The area under it is the average precision.
std::vector<Point> precision_recall_curve(const std::vector<tasks::Ranked>& ranking);
/// The fraction of positives against the mean score, in up to ten bins of about equal size. Equal scores
/// share a bin.
std::vector<Point> calibration_curve(const std::vector<tasks::Ranked>& ranking);

double area_under(const std::vector<Point>& curve);
/// The mean height of curves that run from x = 0 to 1.
std::vector<Point> mean_curve(const std::vector<std::vector<Point>>& curves);

}  // namespace cleanfold::reports::html
