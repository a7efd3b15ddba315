#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "folds/units.hpp"
#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::html {
namespace {

constexpr std::size_t most_sets_pictured = 6;
constexpr std::size_t most_pictures = 6;  // for each set

std::string place_of(const Subject& subject, int row) {
  const Samples& samples = subject.samples();
  return fmt::format("fold {}{}", subject.run.splits.front()[row],
                     samples.labels.empty() ? "" : ", " + samples.classes[samples.labels[row]]);
}

std::string pictures_of(const Subject& subject, const SampleCache& cache, const std::vector<int>& rows) {
  std::string cards;
  for (const int row : spread(rows, most_pictures)) {
    cards += fmt::format("<div class=\"case\">{}<b>{}</b>{}</div>\n", thumbnail(cache, row),
                         html_text(subject.samples().ids[row]), html_text(place_of(subject, row)));
  }
  return "<div class=\"cases\">" + cards + "</div>\n";
}

}  // namespace

std::string copies_section(const Subject& subject) {
  std::vector<std::vector<int>> sets = sets_in(subject.samples().first_copy);
  if (sets.empty()) return "";
  std::ranges::stable_sort(sets, std::greater(), [](const auto& rows) { return rows.size(); });
  std::string inner = paragraph(
      fmt::format(
          "Samples that look like the same image: {}, the largest first. summary.json lists them all.",
          count_of(sets.size(), "set")),
      "note");
  const auto cache = open_cache(subject.run.arms.front().recipe.cache);
  for (std::size_t i = 0; cache && i < std::min(sets.size(), most_sets_pictured); ++i)
    inner += titled(count_of(sets[i].size(), "copy", "copies"), pictures_of(subject, *cache, sets[i]));
  std::vector<std::string> lines;
  for (const std::vector<int>& rows : sets) {
    std::vector<std::string> members;
    for (const int row : rows)
      members.push_back(fmt::format("{} ({})", subject.samples().ids[row], place_of(subject, row)));
    lines.push_back(list_some(members));
  }
  return inner + folded("By name", list(lines));
}

}  // namespace cleanfold::html
