#include <fmt/format.h>

#include <algorithm>

#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_cases = 8;

std::vector<tasks::Mistake> worst_of(const tasks::Samples& samples, const tasks::Outputs& outputs) {
  std::vector<tasks::Mistake> mistakes = samples.task->mistakes(samples, outputs);
  std::ranges::stable_sort(mistakes, std::greater(), &tasks::Mistake::size);
  mistakes.resize(std::min(mistakes.size(), most_cases));
  return mistakes;
}

std::string cases_section(const ReportContext& context, const PlottedArm& arm) {
  const tasks::Samples& samples = context.samples();
  ResultTable listed{arm.name, {{"sample", "true", "predicted", "held out in"}}};
  std::string cards;
  bool pictured = true;
  for (const tasks::Mistake& bad : worst_of(samples, arm.outputs)) {
    const records::FoldKey key{arm.name, arm.repeat, context.run.splits[arm.repeat][bad.row]};
    const std::string place = fmt::format("fold {}{}", key.fold,
                                          samples.groups.empty() ? "" : ", group " + samples.groups[bad.row]);
    listed.rows.push_back({samples.ids[bad.row], bad.truth, bad.prediction, place});
    const auto cache = open_cache(context.run.recipe_of(key).cache);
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

std::string worst_cases_section(const ReportContext& context) {
  std::string inner;
  for (const PlottedArm& arm : context.arms) inner += cases_section(context, arm);
  if (inner.empty()) return "";
  return paragraph(
             "The held-out samples whose predictions are furthest from their labels. Wrong labels often show "
             "up here.",
             "note") +
         side_by_side(inner);
}

}  // namespace cleanfold::reports::html
