#include "tasks/segmentation.hpp"

#include "base/text.hpp"
#include "tasks/cells.hpp"

namespace cleanfold::tasks {
namespace {

std::size_t region_count(const Samples& samples) {
  return samples.regions.empty() ? samples.classes.size() - 1 : samples.regions.size();
}

RegionCounts counts_in(const Samples& samples, std::span<const double> values, std::size_t region) {
  return RegionCounts::from(values.subspan(class_count_values(samples) + region * RegionCounts::size));
}

std::vector<std::string> mask_metric_names() {
  std::vector<std::string> names = {"loss"};
  for (const MaskMetric& metric : mask_metrics()) names.emplace_back(metric.name);
  return names;
}

// A class for each pixel or voxel. The first class is the background.
class Segmentation final : public Task {
 public:
  Segmentation()
      : Task({.name = "segmentation",
              .target = Target::mask,
              .metrics = mask_metric_names(),
              .plots = {PredictionPlot::overlap},
              .loss = "cross-entropy plus soft Dice"}) {}

  std::size_t values_per_sample(const Samples& samples) const override {
    return class_count_values(samples) + region_count(samples) * RegionCounts::size;
  }

  std::string describe(const Samples& samples) const override {
    std::vector<std::string> regions;
    for (const Region& region : samples.regions) regions.push_back(region.name);
    return fmt::format("segmentation into {} classes ({}){}", samples.classes.size(),
                       list_some(samples.classes),
                       regions.empty() ? "" : ", scored as the regions " + list_some(regions));
  }

  Texts tally(const Samples&, const std::vector<int>&) const override { return {}; }

  Strata strata(const Samples&, const std::vector<int>& rows) const override {
    Strata strata(rows.size(), {0});
    return strata;
  }

  std::string default_metric(std::size_t) const override { return "dice"; }

  // A region's score is the mean over the cases where it is defined. The overall score is the mean of those.
  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override {
    const auto named = [&](std::string name, const MeanWhereDefined& mean, const std::string& what) {
      if (std::isfinite(mean.value())) return Metric{std::move(name), mean.value()};
      return Metric{
          std::move(name), std::nullopt,
          outputs.rows.empty() ? "there are no samples" : what + " is neither present nor predicted"};
    };
    const std::vector<Region> regions = scored_regions(samples);
    std::vector<Metric> overall{mean_loss(outputs.losses)};
    std::vector<Metric> of_regions;
    for (const MaskMetric& metric : mask_metrics()) {
      MeanWhereDefined of_all;
      for (std::size_t region = 0; region < regions.size(); ++region) {
        MeanWhereDefined mean;
        for (std::size_t i = 0; i < outputs.rows.size(); ++i)
          mean.add(metric.of(counts_of(samples, outputs, i, region)).value_or(NAN));
        of_all.add(mean.value());
        of_regions.push_back(named(metric.name_for(regions[region].name), mean,
                                   fmt::format("class \"{}\"", regions[region].name)));
      }
      overall.push_back(named(std::string(metric.name), of_all, "the foreground"));
    }
    overall.insert(overall.end(), of_regions.begin(), of_regions.end());
    return overall;
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& wanted,
                          const std::vector<int>& units) const override {
    const std::vector<Region> regions = scored_regions(samples);
    Sums sums(2 * regions.size());
    for (const MaskMetric& metric : mask_metrics()) {
      for (std::size_t region = 0; region < regions.size(); ++region) {
        if (wanted != metric.name && wanted != metric.name_for(regions[region].name)) continue;
        for (std::size_t i = 0; i < units.size(); ++i) {
          const std::optional<double> value = metric.of(counts_of(samples, outputs, i, region));
          if (!value) continue;
          sums.add(units[i], 2 * region, *value);
          sums.add(units[i], 2 * region + 1);
        }
      }
    }
    return mean_over_outputs(std::move(sums), 2, [](const double* sum) { return sum[0] / sum[1]; });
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
    for (const MaskMetric& metric : mask_metrics()) {
      for (const Region& region : scored_regions(samples)) texts.push_back(metric.name_for(region.name));
    }
    return texts;
  }

  Texts cells(const Samples& samples, const SampleOutput& output, bool) const override {
    const std::span<const double> values = output.values;
    Texts texts;
    for (const MaskMetric& metric : mask_metrics()) {
      for (std::size_t region = 0; region < region_count(samples); ++region) {
        const std::optional<double> value = metric.of(counts_in(samples, values, region));
        texts.push_back(value ? fmt::format("{}", *value) : "");
      }
    }
    return texts;
  }

  std::vector<Mistake> mistakes(const Samples&, const Outputs&) const override { return {}; }
};

}  // namespace

std::vector<Region> scored_regions(const Samples& samples) {
  if (!samples.regions.empty()) return samples.regions;
  std::vector<Region> regions;
  for (int number = 1; number < std::ssize(samples.classes); ++number)
    regions.push_back({samples.classes[number], {number}});
  return regions;
}

RegionCounts counts_of(const Samples& samples, const Outputs& outputs, std::size_t index,
                       std::size_t region) {
  return counts_in(samples, std::span(outputs.values).subspan(index * values_per_sample(samples)), region);
}

std::vector<double> measure_case(const Samples& samples, std::span<const std::uint8_t> predicted,
                                 std::span<const std::uint8_t> truth, const Grid& grid,
                                 const MatchingRules& rules, const std::function<void()>& heartbeat) {
  ClassCounts counts(samples.classes.size());
  counts.add(predicted, truth);
  std::vector<double> values = counts.values();
  const MaskComparison comparison(predicted, truth, grid);
  for (std::size_t index = 0; const Region& region : scored_regions(samples)) {
    const double tolerance = rules.tolerances[index++ % rules.tolerances.size()];
    comparison.measure(region, tolerance, rules.lesion_iou).append_to(values);
    heartbeat();
  }
  return values;
}

void EmptyMasks::add(const RegionCounts& counts) {
  ++all;
  if (counts.predicted == 0) {
    ++(counts.truth > 0 ? missed : absent);
  } else if (counts.truth == 0) {
    ++spurious;
  }
}

const Task& segmentation_task() {
  static const Segmentation task;
  return task;
}

}  // namespace cleanfold::tasks
