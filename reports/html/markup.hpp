#pragma once

#include "reports/html/plot.hpp"
#include "reports/summary_tables.hpp"

namespace cleanfold::reports::html {

// Each function returns HTML, and escapes all arguments except `inner`. Empty content gives an empty string,
// so callers need not check which results the run has.

std::string paragraph(const std::string& text, std::string_view css_class = {});
/// Shows at most the first 100 items.
std::string list(const std::vector<std::string>& items, std::string_view css_class = {});
/// Shows at most the first 100 rows.
std::string table(const ResultTable& table);
/// The plot, with a button that saves it.
std::string figure(const Plot& plot, const std::string& caption = {});

/// Lays out figures or tables in rows.
std::string side_by_side(const std::string& inner);
std::string titled(const std::string& heading, const std::string& inner);
/// A section that is collapsed until it is clicked.
std::string folded(const std::string& heading, const std::string& inner);

/// At most `most` of the items, evenly spread, the first and the last among them.
template <class T>
std::vector<T> spread(const std::vector<T>& items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> chosen;
  for (std::size_t i = 0; i < most; ++i) chosen.push_back(items[i * (items.size() - 1) / (most - 1)]);
  return chosen;
}

}  // namespace cleanfold::reports::html
