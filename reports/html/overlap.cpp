#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"
#include "reports/numbers.hpp"
#include "reports/summary_tables.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_cases_plotted = 300;  // for each arm in one plot
constexpr std::size_t most_classes = 6;
constexpr std::size_t worst_shown = 8;
constexpr std::size_t others_shown = 4;
constexpr std::size_t most_pictured_arms = 4;

struct ScoredCase {
  int row;
  double score;
  double size;  // the true size of the selected regions, in pixels or voxels
};

// A metric, as the mean over the regions from `first` to `last`.
struct Selection {
  const tasks::MaskMetric& metric;
  std::size_t first, last;

  double worst_first(double score) const { return tasks::lower_is_better(metric.name) ? -score : score; }
};

Selection of_all_regions(const ReportContext& context,
                         const tasks::MaskMetric& metric = tasks::mask_metrics().front()) {
  return {metric, 0, context.summary.regions.size() - 1};
}

// The cases in which any of the regions is present or predicted, the worst first.
std::vector<ScoredCase> cases_of(const tasks::Samples& samples, const tasks::Outputs& outputs,
                                 const Selection& selection) {
  std::vector<ScoredCase> cases;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    tasks::MeanWhereDefined mean;
    double size = 0;
    for (std::size_t region = selection.first; region <= selection.last; ++region) {
      const tasks::RegionCounts counts = tasks::counts_of(samples, outputs, i, region);
      mean.add(selection.metric.of(counts).value_or(NAN));
      size += counts.truth;
    }
    if (std::isfinite(mean.value())) cases.push_back({outputs.rows[i], mean.value(), size});
  }
  std::ranges::stable_sort(cases, {},
                           [&](const ScoredCase& one) { return selection.worst_first(one.score); });
  return cases;
}

void add_case(Plot& plot, const ReportContext& context, const PlottedArm& arm, double x,
              const ScoredCase& one) {
  const bool many = context.samples().size() > 100;
  plot.dots({{x, one.score}}, arm.pen.lighter(many ? 1 : 1.4, 0.75),
            shortened(context.samples().ids[one.row], 60) + ": " + tasks::format_score(one.score));
  plot.legend(arm.name, arm.pen, Plot::Key::dot);
}

// Cases are ordered by their mean score over the arms, so a case has the same position for all arms.
std::string score_by_case(const ReportContext& context, const std::string& of_what,
                          const Selection& selection) {
  std::map<int, std::vector<std::pair<const PlottedArm*, ScoredCase>>> by_row;
  for (const PlottedArm& arm : context.arms) {
    for (const ScoredCase& one : cases_of(context.samples(), arm.outputs, selection))
      by_row[one.row].emplace_back(&arm, one);
  }
  std::vector<std::pair<double, int>> order;
  for (const auto& [row, scores] : by_row) {
    double sum = 0;
    for (const auto& entry : scores) sum += selection.worst_first(entry.second.score);
    order.emplace_back(sum / static_cast<double>(scores.size()), row);
  }
  std::ranges::sort(order);
  for (std::size_t rank = 0; rank < order.size(); ++rank) order[rank].first = static_cast<double>(rank + 1);
  const std::string title(selection.metric.title);
  const std::string& unit = context.summary.distance_unit;
  const bool is_distance = tasks::lower_is_better(selection.metric.name);
  Plot plot(title + " of " + of_what, {"cases, from the worst", Spacing::whole},
            {is_distance ? fmt::format("{} ({})", title, unit.substr(0, unit.find(','))) : title});
  for (const auto& [rank, row] : spread(order, most_cases_plotted)) {
    for (const auto& [arm, one] : by_row.at(row)) add_case(plot, context, *arm, rank, one);
  }
  return figure(plot, order.size() > most_cases_plotted
                          ? fmt::format("{} of {} cases, evenly spread.", most_cases_plotted, order.size())
                          : "");
}

std::string dice_by_size(const ReportContext& context) {
  Plot plot("Dice by size", {"pixels or voxels of true foreground", Spacing::log10}, {"Dice"});
  for (const PlottedArm& arm : context.arms) {
    for (const ScoredCase& one :
         spread(cases_of(context.samples(), arm.outputs, of_all_regions(context)), most_cases_plotted)) {
      if (one.size > 0) add_case(plot, context, arm, one.size, one);
    }
  }
  return figure(plot);
}

ResultTable empty_masks_table(const ReportContext& context) {
  ResultTable counts{"How often a case's true or predicted mask lacks a class.",
                     {{"arm", "in both masks", "missed", "predicted though absent", "in neither"}}};
  for (const PlottedArm& arm : context.arms) {
    const tasks::EmptyMasks empty = arm.summary.empty_masks.value_or(tasks::EmptyMasks());
    counts.rows.push_back({arm.name});
    for (const std::size_t count : {empty.all - empty.missed - empty.spurious - empty.absent, empty.missed,
                                    empty.spurious, empty.absent})
      counts.rows.back().push_back(std::to_string(count));
  }
  return counts;
}

// Reads the previews of the folds with the worst cases, and of enough other folds to choose examples from.
std::map<int, Json> read_previews(const records::RunRecord& run, const PlottedArm& arm,
                                  const std::vector<ScoredCase>& cases) {
  const folds::Split& split = run.splits[arm.repeat];
  std::set<int> folds;
  for (std::size_t i = 0; i < std::min(cases.size(), worst_shown); ++i) folds.insert(split[cases[i].row]);
  for (const ScoredCase& one : spread(cases, others_shown + 1)) folds.insert(split[one.row]);
  std::map<int, Json> previews;
  for (const int fold : folds) {
    Json listed =
        read_json_if_present(run.files_of({arm.name, arm.repeat, fold}).previews).value_or(Json::array());
    for (Json& preview : listed) {
      const int row = preview.at("row");
      previews[row] = std::move(preview);
    }
  }
  return previews;
}

std::string cards(const ReportContext& context, const std::vector<ScoredCase>& cases,
                  const std::map<int, Json>& previews) {
  std::string inner;
  for (const ScoredCase& one : cases) {
    const Json& preview = previews.at(one.row);
    const std::vector<std::uint8_t> grey = preview.at("image");
    inner += fmt::format("<div class=\"case\">{}{}<b>{}</b>Dice {}</div>\n",
                         overlay(grey, preview.at("truth"), preview.at("width"), "the true mask"),
                         overlay(grey, preview.at("prediction"), preview.at("width"), "the predicted mask"),
                         html_text(context.samples().ids[one.row]), tasks::format_score(one.score));
  }
  return inner.empty() ? "" : "<div class=\"cases pairs\">" + inner + "</div>\n";
}

std::string overlays_of(const ReportContext& context, const PlottedArm& arm, bool pictured) {
  const std::vector<ScoredCase> cases = cases_of(context.samples(), arm.outputs, of_all_regions(context));
  const auto previews = pictured ? read_previews(context.run, arm, cases) : std::map<int, Json>();
  std::vector<ScoredCase> worst;
  std::vector<ScoredCase> others;
  ResultTable unpictured{arm.name + ": the worst cases that have no picture.", {{"case", "Dice"}}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (previews.contains(cases[i].row)) {
      (i < worst_shown ? worst : others).push_back(cases[i]);
    } else if (i < worst_shown) {
      unpictured.rows.push_back({context.samples().ids[cases[i].row], tasks::format_score(cases[i].score)});
    }
  }
  return titled(arm.name + ": the worst", cards(context, worst, previews)) + table(unpictured) +
         titled(arm.name + ": others, up to the best",
                cards(context, spread(others, others_shown), previews));
}

}  // namespace

std::string overlap_section(const ReportContext& context) {
  const std::vector<std::string>& regions = context.summary.regions;
  std::string figures;
  const tasks::MaskMetric* leading = &tasks::mask_metrics().front();
  for (const tasks::MaskMetric& metric : tasks::mask_metrics()) {
    if (context.metric.ends_with(metric.name)) leading = &metric;
    if (metric.name != "iou") figures += score_by_case(context, "each case", of_all_regions(context, metric));
  }
  figures += dice_by_size(context);
  for (std::size_t region = 0; regions.size() > 1 && region < std::min(regions.size(), most_classes);
       ++region)
    figures += score_by_case(context, "class " + shortened(regions[region], 24), {*leading, region, region});
  std::string tables = table(empty_masks_table(context));
  for (const PlottedArm& arm : context.arms) tables += table(region_table(context.summary, arm.summary));
  return side_by_side(figures) +
         paragraph(
             "A case's score is the mean over the foreground classes that it has or is predicted to have. A "
             "class that is in only one mask scores 0, and its HD95 is the diagonal of the image.",
             "note") +
         tables;
}

std::string overlays_section(const ReportContext& context) {
  std::string inner;
  for (std::size_t i = 0; i < context.arms.size(); ++i)
    inner += overlays_of(context, context.arms[i], i < most_pictured_arms);
  if (inner.empty()) return "";
  const std::vector<std::string>& classes = context.samples().classes;
  std::string legend;
  for (int number = 1; number < std::ssize(classes); ++number) {
    legend += fmt::format(R"(<span class="key" style="border-color:{}">{}</span> )", class_colour(number),
                          html_text(classes[number]));
  }
  return "<p class=\"note\">The true mask is on the left and the predicted one on the right; of a volume, "
         "the slice "
         "with the most foreground.<br>" +
         legend + "</p>\n" + inner;
}

}  // namespace cleanfold::reports::html
