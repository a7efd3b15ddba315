#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "folds/bags.hpp"
#include "folds/units.hpp"
#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"
#include "tasks/notable_cases.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_tiles = 4;

struct Illustration {
  std::string pictures;  // HTML
  std::string caption;
  bool has_saliency = false;
};

Illustration illustrate(const ReportContext& context, const PlottedArm& arm, const records::FoldKey& key,
                        int row) {
  const std::map<int, double>& attention = arm.outputs.attention;
  std::vector<int> members =
      attention.empty() ? std::vector{row} : folds::Bags(context.samples()).members_of(row);
  Illustration illustration;
  if (!attention.empty()) {
    std::ranges::stable_sort(members, std::greater(), [&](int member) { return attention.at(member); });
    std::vector<std::string> weights;
    for (const int member : std::span(members).first(std::min(members.size(), most_tiles)))
      weights.push_back(fmt::format("{} {:.0f}%", context.samples().ids[member], 100 * attention.at(member)));
    illustration.caption = fmt::format("attention, of {}: {}", members.size(), fmt::join(weights, ", "));
  }
  const auto cache = open_cache(context.run.recipe_of(key).cache);
  if (!cache) return illustration;
  const std::vector<records::SaliencyMap> maps =
      records::read_saliency_maps(context.run.files_of(key).previews);
  const auto map = std::ranges::find(maps, row, &records::SaliencyMap::row);
  illustration.has_saliency = map != maps.end();
  illustration.pictures = illustration.has_saliency
                              ? saliency_pictures(*cache, *map)
                              : thumbnail(*cache, context.samples().cache_row(members.front()));
  if (illustration.has_saliency && cache->shape_of(row).size() == 4)
    illustration.caption += fmt::format("{}slice {}", attention.empty() ? "" : "; ", map->slice);
  std::string tiles;
  for (std::size_t i = 1; i < std::min(members.size(), most_tiles); ++i)
    tiles += thumbnail(*cache, members[i]);
  if (!tiles.empty()) illustration.pictures += "<div class=\"tiles\">" + tiles + "</div>";
  return illustration;
}

std::string cases_of(const ReportContext& context, const PlottedArm& arm, const std::string& title,
                     const std::vector<tasks::Mistake>& cases, bool& any_saliency) {
  const tasks::Samples& samples = context.samples();
  ResultTable listed{title, {{"sample", "true", "predicted", "held out in"}}};
  std::string cards;
  bool pictured = true;
  bool paired = false;
  for (const tasks::Mistake& one : cases) {
    const records::FoldKey key{arm.name, arm.repeat, context.run.splits[arm.repeat][one.row]};
    const bool names_group = !samples.groups.empty() && !arm.summary.has_bags;
    const std::string place =
        fmt::format("fold {}{}", key.fold, names_group ? ", group " + samples.groups[one.row] : "");
    const std::string& name =
        arm.summary.has_bags ? folds::group_name(samples, one.row) : samples.ids[one.row];
    const auto [pictures, caption, has_saliency] = illustrate(context, arm, key, one.row);
    listed.rows.push_back(
        {name, one.truth, one.prediction, caption.empty() ? place : fmt::format("{}; {}", place, caption)});
    pictured = pictured && !pictures.empty();
    paired = paired || has_saliency;
    cards += fmt::format("<div class=\"case\">{}<b>{}</b>true: {}<br>predicted: {}<br>{}</div>\n", pictures,
                         html_text(name), html_text(one.truth), html_text(one.prediction),
                         html_text(listed.rows.back().back()));
  }
  if (cards.empty() || !pictured) return table(listed);
  any_saliency = any_saliency || paired;
  return fmt::format(
      "<div style=\"width:100%\">{}</div>\n",
      titled(title, fmt::format("<div class=\"cases{}\">{}</div>", paired ? " pairs" : "", cards)));
}

}  // namespace

std::string worst_cases_section(const ReportContext& context) {
  std::string inner;
  bool any_saliency = false;
  for (const PlottedArm& arm : context.arms) {
    const tasks::NotableCases cases = tasks::notable_cases(context.samples(), arm.outputs);
    inner += cases_of(context, arm, arm.name + ": the worst", cases.worst, any_saliency);
    inner += cases_of(context, arm, arm.name + ": the surest", cases.surest, any_saliency);
  }
  if (inner.empty()) return "";
  return paragraph(
             fmt::format(
                 "The held-out cases whose predictions are furthest from their labels, and those that are "
                 "most surely right.{}",
                 any_saliency ? " Beside each is its saliency map, which is brightest where a small change "
                                "moves the prediction most. Heat on text, borders or devices hints at a "
                                "shortcut; heat on the finding does not rule one out."
                              : ""),
             "note") +
         side_by_side(inner);
}

}  // namespace cleanfold::reports::html
