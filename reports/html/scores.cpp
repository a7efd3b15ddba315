#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "reports/html/sections.hpp"
#include "reports/numbers.hpp"
#include "reports/remarks.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_folds = 100;

std::string paired_folds(const ReportContext& context) {
  std::vector<std::string> names;
  for (const PlottedArm& arm : context.arms) names.push_back(shortened(arm.name, 34));
  Plot plot(names.size() > 1 ? "Paired folds" : "Each fold", named_axis("", names), {context.metric},
            std::max(300.0, 55.0 * static_cast<double>(names.size())));
  std::vector<std::size_t> folds(context.summary.folds_per_arm());
  std::iota(folds.begin(), folds.end(), 0);
  const bool many = folds.size() > 25;
  for (const std::size_t number : spread(folds, most_folds)) {
    std::vector<Point> points;
    for (const PlottedArm& arm : context.arms)
      points.push_back({static_cast<double>(points.size()),
                        tasks::value_of(arm.summary.folds[number].metrics, context.metric)});
    if (points.size() > 1) plot.line(points, {.colour = "#888888", .width = 1, .opacity = many ? 0.3 : 0.7});
    for (std::size_t i = 0; i < points.size(); ++i) {
      const PlottedArm& arm = context.arms[i];
      plot.dots({points[i]}, arm.pen.lighter(many ? 1.2 : 2, 0.8),
                fold_name(arm.summary.folds[number]) + ": " + tasks::format_score(points[i].y));
    }
  }
  bool scored = false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const double mean = context.arms[i].summary.figures_of(context.metric).mean;
    const auto x = static_cast<double>(i);
    plot.line({{x - 0.16, mean}, {x + 0.16, mean}}, {.width = 2.2});
    scored = scored || std::isfinite(mean);
  }
  if (!scored) return "";
  return figure(
      plot, fmt::format("A point is a held-out fold{}, and a bar the mean.{}",
                        folds.size() > most_folds ? fmt::format(", of which {} are drawn", most_folds) : "",
                        names.size() > 1 ? " Lines join the same fold." : ""));
}

void add_interval(Plot& plot, double y, double difference, const std::optional<records::Interval>& interval,
                  const Pen& pen, const std::string& name) {
  if (!std::isfinite(difference)) return;
  if (interval) plot.line({{interval->front(), y}, {interval->back(), y}}, pen);
  const Estimate estimate = format_estimate(difference, interval, true);
  plot.dots({{difference, y}}, pen, fmt::format("{} ({})", estimate.value, estimate.interval));
  plot.legend(name, pen, Plot::Key::line_and_dot);
}

std::string differences(const ReportContext& context) {
  std::vector<const Comparison*> pairs;
  std::vector<std::string> names;
  const auto plotted = [&](const std::string& name) {
    return name == context.summary.reference || std::ranges::count(context.arms, name, &PlottedArm::name) > 0;
  };
  for (const Comparison& pair : context.summary.comparisons) {
    if (!pair.out_of_fold || !plotted(pair.a) || !plotted(pair.b)) continue;
    pairs.push_back(&pair);
    names.push_back(shortened(pair.a, 34) + "\n− " + shortened(pair.b, 34));
  }
  if (pairs.empty()) return "";
  Plot plot("Differences", {"difference in " + context.metric}, named_axis("", names), 300,
            std::max(210.0, 36.0 * static_cast<double>(pairs.size())));
  plot.vertical(0, {.colour = "#000000"});
  const double offset = std::min(0.18, 0.06 * static_cast<double>(pairs.size()));
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto y = static_cast<double>(i);
    add_interval(plot, y - offset, pairs[i]->difference, pairs[i]->ci95, {.width = 2},
                 "folds, corrected t-test");
    const OutOfFold& pooled = pairs[i]->out_of_fold.value();
    add_interval(plot, y + offset, pooled.value, pooled.ci95, {"#808890", "", Marker::diamond, 1.6},
                 "pooled, bootstrap");
  }
  return figure(
      plot,
      "With 95% intervals. The conclusion follows the t-test, which also counts the chance in training.");
}

// Whole groups are kept or dropped, so the fraction gives the number of samples only roughly.
std::string training_sizes(const ReportContext& context, double fraction) {
  std::set<std::size_t> sizes;
  for (std::size_t i = 0; i < context.run.arms.size(); ++i) {
    if (context.run.arms[i].recipe.settings.folds.train_fraction != fraction) continue;
    for (const FoldSummary& fold : context.summary.arms[i].folds) {
      if (fold.training) sizes.insert(fold.training->samples.train);
    }
  }
  if (sizes.empty()) return "";
  const std::string upper = sizes.size() > 1 ? fmt::format(" to {}", *sizes.rbegin()) : "";
  return fmt::format(" {:.4g}% is {}{} samples.", 100 * fraction, *sizes.begin(), upper);
}

// Arms that differ only in folds.train_fraction form one line.
std::string learning_by_fraction(const ReportContext& context) {
  std::vector<Variation> differing = context.summary.differences.settings;
  if (std::erase_if(differing, [](const Variation& one) { return one.key == "folds.train_fraction"; }) == 0)
    return "";
  struct Series {
    Json settings;
    std::string name, first_arm;
    std::map<double, const ArmSummary*> arms;
  };
  std::vector<Series> lines;
  for (std::size_t i = 0; i < context.run.arms.size(); ++i) {
    const records::ArmRecord& arm = context.run.arms[i];
    Json own = Json::array();
    for (const Variation& variation : differing) own.push_back(variation.values[i]);
    const settings::Settings& settings = arm.recipe.settings;
    auto line = std::ranges::find_if(lines, [&](const Series& other) { return other.settings == own; });
    if (line == lines.end())
      line = lines.insert(
          line, {own, settings.model.pretrained.empty() ? "not pretrained" : "pretrained", arm.name});
    line->arms[settings.folds.train_fraction] = &context.summary.arms[i];
  }
  if (lines.size() == context.run.arms.size() || lines.size() > palette.size()) return "";
  std::set<double> fractions;
  for (const records::ArmRecord& arm : context.run.arms)
    fractions.insert(arm.recipe.settings.folds.train_fraction);
  std::vector<std::string> names;
  for (const double fraction : fractions) names.push_back(fmt::format("{:.4g}%", 100 * fraction));
  Plot plot("Score by amount of data", named_axis("share of the training part", names), {context.metric});
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Pen pen = series_pen(i);
    const double aside = 0.06 * (static_cast<double>(i) - static_cast<double>(lines.size() - 1) / 2);
    std::vector<Point> points;
    for (const auto& [fraction, arm] : lines[i].arms) {
      const double x =
          static_cast<double>(std::distance(fractions.begin(), fractions.find(fraction))) + aside;
      const double mean = arm->figures_of(context.metric).mean;
      const double deviation = arm->figures_of(context.metric).std;
      points.push_back({x, mean});
      plot.line({{x, mean - deviation}, {x, mean + deviation}}, {.colour = pen.colour, .width = 1});
      plot.dots({points.back()}, pen, mean_and_deviation(*arm, context.metric));
    }
    plot.line(points, pen);
    const bool unique = std::ranges::count(lines, lines[i].name, &Series::name) == 1;
    plot.legend(unique ? lines[i].name : "as " + lines[i].first_arm, pen, Plot::Key::line_and_dot);
  }
  std::string caption =
      "Mean and standard deviation over the folds. The held-out parts are the same throughout.";
  for (const double fraction : fractions) caption += training_sizes(context, fraction);
  return figure(plot, caption);
}

ResultTable tuning_table(const Summary& summary) {
  ResultTable table{"Tuning, on each fold's validation split alone.",
                    {{"arm", "candidate", "chosen in", "mean validation score"}}};
  for (const ArmSummary& arm : summary.arms) {
    struct Tally {
      std::string candidate;
      int chosen = 0, scored = 0;
      double sum = 0;
    };
    std::vector<Tally> tallies;
    std::string metric;
    int folds = 0;
    for (const FoldSummary& fold : arm.folds) {
      if (!fold.tuned) continue;
      const records::Tuning& tuned = *fold.tuned;
      metric = tuned.metric;
      ++folds;
      for (const records::Tuning::Candidate& candidate : tuned.candidates) {
        const std::string text = describe_choice(candidate.settings);
        auto tally = std::ranges::find(tallies, text, &Tally::candidate);
        if (tally == tallies.end()) tally = tallies.insert(tally, {text});
        if (candidate.settings == tuned.chosen) ++tally->chosen;
        if (std::isnan(candidate.value)) continue;
        ++tally->scored;
        tally->sum += candidate.value;
      }
    }
    for (const Tally& tally : tallies) {
      table.rows.push_back(
          {arm.name, tally.candidate, fmt::format("{} of {} folds", tally.chosen, folds),
           fmt::format("{} {}{}", metric, tasks::format_score(tally.sum / tally.scored),
                       tally.scored == folds ? "" : fmt::format(" ({} of {} folds)", tally.scored, folds))});
    }
  }
  return table;
}

}  // namespace

std::string scores_section(const ReportContext& context) {
  const Summary& summary = context.summary;
  if (metrics_table(summary).rows.empty()) return "";
  const std::string plots = learning_by_fraction(context) + paired_folds(context) + differences(context);
  const std::string tables = table(paired_table(summary)) + table(out_of_fold_table(summary)) +
                             table(test_comparison_table(summary));
  return (context.arms.size() == 1 ? side_by_side(plots + tables)
                                   : side_by_side(plots) + side_by_side(tables)) +
         list(statistics_notes(summary), "note");
}

std::string metrics_section(const ReportContext& context) {
  const Summary& summary = context.summary;
  return side_by_side(table(metrics_table(summary)) + table(pooled_table(summary)) +
                      table(thresholds_table(summary)) + table(final_table(summary)) +
                      table(test_table(summary)) + table(tuning_table(summary)));
}

}  // namespace cleanfold::reports::html
