#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "folds/units.hpp"
#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_sets_pictured = 6;
constexpr std::size_t most_pictures = 6;  // for each set

std::string place_of(const ReportContext& context, int row) {
  const tasks::Samples& samples = context.samples();
  return fmt::format("fold {}{}", context.run.splits.front()[row],
                     samples.labels.empty() ? "" : ", " + samples.classes[samples.labels[row]]);
}

std::string pictures_of(const ReportContext& context, const datasets::SampleCache& cache,
                        const std::vector<int>& rows) {
  std::string cards;
  for (const int row : spread(rows, most_pictures)) {
    cards += fmt::format("<div class=\"case\">{}<b>{}</b>{}</div>\n", thumbnail(cache, row),
                         html_text(context.samples().ids[row]), html_text(place_of(context, row)));
  }
  return "<div class=\"cases\">" + cards + "</div>\n";
}

}  // namespace

std::string copies_section(const ReportContext& context) {
  std::vector<std::vector<int>> sets = folds::sets_in(context.samples().first_copy);
  if (sets.empty()) return "";
  std::ranges::stable_sort(sets, std::greater(), [](const auto& rows) { return rows.size(); });
  std::string inner = paragraph(
      fmt::format(
          "Samples that look like the same image: {}, the largest first. summary.json lists them all.",
          count_of(sets.size(), "set")),
      "note");
  const auto cache = open_cache(context.run.arms.front().recipe.cache);
  for (std::size_t i = 0; cache && i < std::min(sets.size(), most_sets_pictured); ++i)
    inner += titled(count_of(sets[i].size(), "copy", "copies"), pictures_of(context, *cache, sets[i]));
  std::vector<std::string> lines;
  for (const std::vector<int>& rows : sets) {
    std::vector<std::string> members;
    for (const int row : rows)
      members.push_back(fmt::format("{} ({})", context.samples().ids[row], place_of(context, row)));
    lines.push_back(list_some(members));
  }
  return inner + folded("By name", list(lines));
}

}  // namespace cleanfold::reports::html
