#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reports/html/curves.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_points = 300;
constexpr int most_classes_with_curves = 16;
constexpr std::size_t most_confused = 20;

// The ROC, precision-recall and calibration plots of one class, or of all classes together.
class CurvePlots {
 public:
  CurvePlots(const std::string& what, const char* score, const char* share)
      : roc_("ROC" + what, share_axis("1 − specificity"), share_axis("sensitivity"), 290, 250),
        precision_("Precision-recall" + what, share_axis("recall"), share_axis("precision"), 290, 250),
        calibration_("Calibration" + what, share_axis(score), share_axis(share), 290, 250) {}

  struct Scored {
    std::vector<Point> curve;
    double area;
  };

  void add_curves(const PlottedArm& arm, const Scored& roc, const Scored& precision) {
    if (roc_.empty()) roc_.line({{0, 0}, {1, 1}}, guide_pen());
    roc_.line(roc.curve, arm.pen);
    roc_.legend(fmt::format("{}, AUC {:.3f}", shortened(arm.name, 30), roc.area), arm.pen, Plot::Key::line);
    precision_.line(precision.curve, arm.pen);
    precision_.legend(fmt::format("{}, AP {:.3f}", shortened(arm.name, 30), precision.area), arm.pen,
                      Plot::Key::line);
  }

  void add_calibration(const PlottedArm& arm, const std::vector<tasks::Ranked>& ranking) {
    if (calibration_.empty()) calibration_.line({{0, 0}, {1, 1}}, guide_pen());
    const std::vector<Point> curve = calibration_curve(ranking);
    calibration_.line(curve, arm.pen.lighter(1.3, 1));
    calibration_.dots(curve, arm.pen.lighter(1.5, 1));
    calibration_.legend(arm.name, arm.pen, Plot::Key::line_and_dot);
  }

  std::string figures(const std::string& further = "") const {
    return side_by_side(figure(roc_) + figure(precision_) + figure(calibration_) + further);
  }

 private:
  Plot roc_, precision_, calibration_;
};

CurvePlots::Scored scored(const std::vector<Point>& curve) {
  return {thinned(curve, most_points), area_under(curve)};
}

CurvePlots::Scored mean_of(const std::vector<CurvePlots::Scored>& classes) {
  std::vector<std::vector<Point>> curves;
  double area = 0;
  for (const auto& one : classes) {
    curves.push_back(one.curve);
    area += one.area / static_cast<double>(classes.size());
  }
  return {mean_curve(curves), area};
}

// The probability of each sample's predicted class; for multilabel tasks, of each label.
std::vector<tasks::Ranked> confidences(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  const int width = static_cast<int>(samples.classes.size());
  std::vector<tasks::Ranked> ranking;
  for (int i = 0; i < std::ssize(outputs.rows); ++i) {
    const auto values = std::span(outputs.values).subspan(static_cast<std::size_t>(i) * width, width);
    const int top = samples.task->decide(values);
    for (int label = 0; label < width; ++label) {
      if ((label == top || samples.task->has_several_labels) &&
          tasks::is_known(samples, outputs.rows[i], label))
        ranking.push_back({values[label], i, tasks::belongs_to(samples, outputs.rows[i], label)});
    }
  }
  std::ranges::sort(ranking, std::greater(), &tasks::Ranked::score);
  return ranking;
}

// Replaces each score by the sample's probability, and keeps the order.
std::vector<tasks::Ranked> with_probabilities(std::vector<tasks::Ranked> ranking,
                                              const tasks::Samples& samples, const tasks::Outputs& outputs,
                                              int label) {
  for (tasks::Ranked& sample : ranking)
    sample.score = outputs.values[sample.index * samples.classes.size() + label];
  return ranking;
}

std::string confusion(const tasks::Samples& samples, const PlottedArm& arm) {
  const tasks::Predictions predictions = tasks::as_predictions(samples, arm.outputs);
  std::map<std::pair<int, int>, int> counts;
  std::vector<int> totals(samples.classes.size());
  std::vector<int> errors(samples.classes.size());
  for (std::size_t i = 0; i < predictions.labels.size(); ++i) {
    const int label = predictions.labels[i];
    const int predicted = predictions.predicted(i);
    ++counts[{label, predicted}];
    ++totals[label];
    if (predicted != label) ++errors[label], ++errors[predicted];
  }
  std::vector<int> shown(totals.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater(), [&](int label) { return errors[label]; });
  shown.resize(std::min(shown.size(), most_confused));
  std::ranges::sort(shown);
  std::vector<std::string> names;
  for (const int label : shown) names.push_back(shortened(samples.classes[label], 18));

  const double cell =
      std::max(24.0, 7.0 * static_cast<double>(std::to_string(std::ranges::max(totals)).size()) + 4);
  const double side = std::max(shown.size() == 2 ? 170.0 : 240.0, cell * static_cast<double>(shown.size()));
  Plot plot("Confusion: " + shortened(arm.name, 30), named_axis("predicted", names),
            named_axis("true", names), side, side);
  for (std::size_t row = 0; row < shown.size(); ++row) {
    for (std::size_t column = 0; column < shown.size(); ++column) {
      const auto found = counts.find({shown[row], shown[column]});
      const int count = found == counts.end() ? 0 : found->second;
      if (count == 0 && shown.size() > 10) continue;
      const double share = static_cast<double>(count) / std::max(totals[shown[row]], 1);
      const Point centre{static_cast<double>(column), static_cast<double>(row)};
      plot.box({centre.x - 0.5, centre.y - 0.5}, {centre.x + 0.5, centre.y + 0.5}, "#08519c",
               0.05 + 0.95 * share,
               fmt::format("{:.1f}% of {} as {}", 100 * share, names[row], names[column]));
      plot.text(centre, std::to_string(count), share > 0.6 ? "#ffffff" : count > 0 ? "#111111" : "#8a929b");
    }
  }
  return figure(plot,
                shown.size() == totals.size()
                    ? "Counts, shaded by their share of the row."
                    : fmt::format("The {} of {} classes with the most errors.", shown.size(), totals.size()));
}

std::string decision_curves(const ReportContext& context) {
  if (context.samples().positive < 0) return "";
  Plot plot("Decision curve", share_axis("threshold probability"), {"net benefit"}, 290, 250);
  bool has_guides = false;
  for (const PlottedArm& arm : context.arms) {
    const std::vector<tasks::NetBenefit> curve = tasks::decision_curve(context.samples(), arm.outputs, 100);
    if (curve.empty()) continue;
    // Far below 0, a curve would only squeeze the part that matters.
    const double floor = -std::max(curve.front().of_treating_all, 0.01) / 4;
    std::vector<Point> of_model, of_all;
    for (const auto& [threshold, benefit, of_treating_all] : curve) {
      of_model.push_back({threshold, benefit >= floor ? benefit : NAN});
      of_all.push_back({threshold, of_treating_all >= floor ? of_treating_all : NAN});
    }
    if (!std::exchange(has_guides, true)) {
      plot.horizontal(0, {.colour = "#444444", .width = 1});
      plot.line(of_all, guide_pen());
      plot.legend("treat none", {.colour = "#444444", .width = 1}, Plot::Key::line);
      plot.legend("treat all", guide_pen(), Plot::Key::line);
    }
    plot.line(of_model, arm.pen);
    plot.legend(arm.name, arm.pen, Plot::Key::line);
  }
  return figure(plot, "A network helps where its curve lies above both grey lines.");
}

}  // namespace

std::string curves_section(const ReportContext& context) {
  const tasks::Samples& samples = context.samples();
  const bool labels = samples.task->has_several_labels;
  const char* noun = labels ? "label" : "class";
  std::vector<int> classes(samples.classes.size());
  std::iota(classes.begin(), classes.end(), 0);
  if (samples.positive >= 0) classes = {samples.positive};

  std::vector<CurvePlots> each;
  ResultTable areas{fmt::format("AUC, and average precision, of each {} against the rest.", noun), {{noun}}};
  for (const int label : classes) {
    areas.rows.push_back({samples.classes[label]});
    if (std::ssize(each) < most_classes_with_curves)
      each.emplace_back(": " + shortened(samples.classes[label], 24), "predicted probability",
                        "observed share");
  }
  CurvePlots overall(labels ? ", all labels" : ", all classes",
                     labels ? "predicted probability" : "probability of the predicted class",
                     labels ? "observed share" : "share that is right");
  for (const PlottedArm& arm : context.arms) {
    if (arm.outputs.rows.empty()) continue;
    areas.rows[0].push_back(arm.name);
    std::vector<CurvePlots::Scored> rocs;
    std::vector<CurvePlots::Scored> precisions;
    for (std::size_t i = 0; i < classes.size(); ++i) {
      const std::vector<tasks::Ranked> ranking = tasks::rank_for(samples, arm.outputs, classes[i]);
      std::string& cell = areas.rows[i + 1].emplace_back("undefined");
      if (i < each.size())
        each[i].add_calibration(arm, with_probabilities(ranking, samples, arm.outputs, classes[i]));
      const std::vector<Point> roc = roc_curve(ranking);
      if (roc.empty()) continue;
      rocs.push_back(scored(roc));
      precisions.push_back(scored(precision_recall_curve(ranking)));
      cell = fmt::format("{:.3f}, {:.3f}", rocs.back().area, precisions.back().area);
      if (i < each.size()) each[i].add_curves(arm, rocs.back(), precisions.back());
    }
    if (classes.size() == 1) continue;
    if (!rocs.empty()) overall.add_curves(arm, mean_of(rocs), mean_of(precisions));
    overall.add_calibration(arm, confidences(samples, arm.outputs));
  }
  if (classes.size() == 1) return each.front().figures(decision_curves(context));
  std::string details = table(areas);
  for (const CurvePlots& plots : each) details += plots.figures();
  const std::string heading = each.size() == classes.size()
                                  ? fmt::format("Each {}", noun)
                                  : fmt::format("Each {}, with curves for the first {}", noun, each.size());
  return overall.figures() +
         paragraph(fmt::format("The ROC and precision-recall curves are means over those of each {}.", noun),
                   "note") +
         (labels ? titled(heading, details) : folded(heading, details));
}

std::string confusion_section(const ReportContext& context) {
  std::string matrices;
  for (const PlottedArm& arm : context.arms) matrices += confusion(context.samples(), arm);
  return side_by_side(matrices);
}

}  // namespace cleanfold::reports::html
