#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "folds/log_odds.hpp"
#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"
#include "reports/numbers.hpp"

namespace cleanfold::html {
namespace {

constexpr std::size_t most_cases = 8;

struct Case {
  int row;
  double badness;
  std::size_t output;  // the class that was predicted, or the label or target that is furthest off
  double value;        // what the network gave for it
};

// So that targets in other units weigh the same.
std::vector<double> ranges_of(const Samples& samples) {
  const std::size_t width = samples.classes.size();
  std::vector<double> ranges(width, 1);
  for (std::size_t target = 0; samples.task == Task::regression && target < width; ++target) {
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (std::size_t i = target; i < samples.targets.size(); i += width) {
      lowest = std::fmin(lowest, samples.targets[i]);
      highest = std::fmax(highest, samples.targets[i]);
    }
    if (highest > lowest) ranges[target] = highest - lowest;
  }
  return ranges;
}

// Not by the loss, which a user's model may give for whole batches only.
std::vector<Case> worst_of(const Samples& samples, const Outputs& outputs) {
  const std::size_t width = samples.classes.size();
  const std::vector<double> ranges = ranges_of(samples);
  std::vector<Case> cases;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int row = outputs.rows[i];
    const auto values = std::span(outputs.values).subspan(i * width, width);
    const auto scores = std::span(ranking_scores(outputs)).subspan(i * width, width);
    Case worst{row, -HUGE_VAL};
    if (samples.task == Task::classification) {
      worst = {row, -scores[samples.labels[row]],
               static_cast<std::size_t>(std::ranges::max_element(values) - values.begin())};
    } else {
      for (std::size_t output = 0; output < width; ++output) {
        const double target = samples.targets[row * width + output];
        if (std::isnan(target)) continue;
        const double error = outputs.log_odds.empty() ? std::abs(values[output] - target) / ranges[output]
                                                      : scores[output] * (1 - 2 * target);
        if (error > worst.badness) worst = {row, error, output};
      }
    }
    worst.value = values[worst.output];
    cases.push_back(worst);
  }
  std::ranges::stable_sort(cases, std::greater(), &Case::badness);
  cases.resize(std::min(cases.size(), most_cases));
  return cases;
}

std::string truth_of(const Samples& samples, const Case& bad) {
  if (samples.task == Task::classification) return samples.classes[samples.labels[bad.row]];
  const double target = samples.targets[bad.row * samples.classes.size() + bad.output];
  const std::string& name = samples.classes[bad.output];
  if (samples.task == Task::multilabel) return target != 0 ? name : "no " + name;
  return name + " = " + format_score(target);
}

std::string prediction_of(const Samples& samples, const Case& bad) {
  return samples.task == Task::regression
             ? format_score(bad.value)
             : fmt::format("{} ({:.2f})", samples.classes[bad.output], bad.value);
}

std::string cases_section(const Subject& subject, const PlottedArm& arm) {
  const Samples& samples = subject.samples();
  ResultTable listed{arm.name, {{"sample", "true", "predicted", "held out in"}}};
  std::string cards;
  bool pictured = true;
  for (const Case& bad : worst_of(samples, arm.outputs)) {
    const FoldKey key{arm.name, arm.repeat, subject.run.splits[arm.repeat][bad.row]};
    const std::string place = fmt::format("fold {}{}", key.fold,
                                          samples.groups.empty() ? "" : ", group " + samples.groups[bad.row]);
    listed.rows.push_back({samples.ids[bad.row], truth_of(samples, bad), prediction_of(samples, bad), place});
    const auto cache = open_cache(subject.run.recipe_of(key).cache);
    const std::string picture = cache ? thumbnail(*cache, samples.cache_row(bad.row)) : "";
    pictured = pictured && !picture.empty();
    const auto& row = listed.rows.back();
    cards += fmt::format("<div class=\"case\">{}<b>{}</b>true: {}<br>predicted: {}<br>{}</div>\n", picture,
                         html_text(row[0]), html_text(row[1]), html_text(row[2]), html_text(place));
  }
  if (cards.empty() || !pictured) return table(listed);
  return "<div style=\"width:100%\">" + titled(arm.name, "<div class=\"cases\">" + cards + "</div>") +
         "</div>\n";
}

}  // namespace

std::string worst_cases_section(const Subject& subject) {
  std::string inner;
  for (const PlottedArm& arm : subject.arms) inner += cases_section(subject, arm);
  if (inner.empty()) return "";
  return paragraph(
             "The held-out samples whose predictions are furthest from their labels. Wrong labels often show "
             "up here.",
             "note") +
         side_by_side(inner);
}

}  // namespace cleanfold::html
