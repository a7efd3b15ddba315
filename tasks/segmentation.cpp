#include "base/text.hpp"
#include "tasks/cells.hpp"

namespace cleanfold::tasks {
namespace {

WeightedMetric overlap_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                              const std::vector<int>& units) {
  const std::string kind = metric.substr(0, metric.find('_'));
  const std::size_t width = values_per_sample(samples);
  Sums sums(2 * samples.classes.size());
  for (std::size_t number = 1; number < samples.classes.size(); ++number) {
    if (metric != kind && metric != kind + '_' + samples.classes[number]) continue;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Overlap overlap = overlap_of(std::span(outputs.values).subspan(i * width, width), number);
      if (!overlap.dice) continue;
      sums.add(units[i], 2 * number, kind == "dice" ? *overlap.dice : *overlap.iou);
      sums.add(units[i], 2 * number + 1);
    }
  }
  return mean_over_outputs(std::move(sums), 2, [](const double* sum) { return sum[0] / sum[1]; });
}

// A class for each pixel or voxel. The first class is the background.
class Segmentation final : public Task {
 public:
  Segmentation()
      : Task({.name = "segmentation",
              .target = Target::mask,
              .metrics = {"loss", "dice", "iou"},
              .plots = {PredictionPlot::overlap},
              .loss = "cross-entropy plus soft Dice"}) {}

  std::size_t values_per_output() const override { return 3; }

  std::string describe(const Samples& samples) const override {
    return fmt::format("segmentation into {} classes ({})", samples.classes.size(),
                       list_some(samples.classes));
  }

  Texts tally(const Samples&, const std::vector<int>&) const override { return {}; }

  Strata strata(const Samples&, const std::vector<int>& rows) const override {
    Strata strata(rows.size(), {0});
    return strata;
  }

  std::string default_metric(std::size_t) const override { return "dice"; }

  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override {
    return segmentation_metrics(outputs.values, outputs.losses, samples.classes);
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override {
    return overlap_metric(samples, outputs, metric, units);
  }

  std::optional<double> loss_of(const Samples&, int, std::span<const double>) const override {
    return std::nullopt;
  }

  std::optional<Flag> check_learning(const Samples&, const LearningCurve&, const Outputs&,
                                     const std::vector<Metric>& metrics) const override {
    if (value_of(metrics, "dice") < 0.01) return learnt_nothing("it finds next to no foreground");
    return std::nullopt;
  }

  Texts columns(const Samples& samples) const override {
    Texts texts;
    for (const char* prefix : {"dice_", "iou_"})
      add_columns(texts, prefix, std::span(samples.classes).subspan(1));
    return texts;
  }

  Texts cells(const Samples& samples, int, std::span<const double> values, bool) const override {
    Texts texts;
    for (const auto score : {&Overlap::dice, &Overlap::iou}) {
      for (std::size_t number = 1; number < samples.classes.size(); ++number) {
        const auto value = overlap_of(values, number).*score;
        texts.push_back(value ? fmt::format("{}", *value) : "");
      }
    }
    return texts;
  }

  std::vector<Mistake> mistakes(const Samples&, const Outputs&) const override { return {}; }
};

}  // namespace

const Task& segmentation_task() {
  static const Segmentation task;
  return task;
}

}  // namespace cleanfold::tasks
