#include "reports/html/markup.hpp"

#include <fmt/format.h>

#include "reports/escape.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_listed = 100;

}  // namespace

std::string paragraph(const std::string& text, std::string_view css_class) {
  return text.empty() ? "" : fmt::format("<p class=\"{}\">{}</p>\n", css_class, html_text(text));
}

std::string list(const std::vector<std::string>& items, std::string_view css_class) {
  if (items.empty()) return "";
  std::string inner;
  for (std::size_t i = 0; i < std::min(items.size(), most_listed); ++i)
    inner += "<li>" + html_text(items[i]) + "</li>";
  if (items.size() > most_listed) inner += fmt::format("<li>and {} more</li>", items.size() - most_listed);
  return fmt::format("<ul class=\"{}\">{}</ul>\n", css_class, inner);
}

std::string table(const ResultTable& table) {
  if (table.rows.size() < 2) return "";
  std::string inner;
  for (std::size_t i = 0; i < std::min(table.rows.size(), most_listed + 1); ++i) {
    inner += "<tr>";
    for (const std::string& cell : table.rows[i]) {
      inner += fmt::format("<{0}{1}>{2}</{0}>", i == 0 ? "th" : "td",
                           cell.size() > 32 ? " class=\"long\"" : "", html_text(cell));
    }
    inner += "</tr>\n";
  }
  const std::size_t rows = table.rows.size() - 1;
  return fmt::format(
      "<div class=\"table\"><table><caption>{}{}</caption>{}</table></div>\n", html_text(table.caption),
      rows > most_listed ? fmt::format(" The first {} of {} rows.", most_listed, rows) : "", inner);
}

std::string figure(const Plot& plot, const std::string& caption) {
  if (plot.empty()) return "";
  return fmt::format("<figure>{}<figcaption>{} <button>Save SVG</button></figcaption></figure>\n", plot.svg(),
                     html_text(caption));
}

std::string side_by_side(const std::string& inner) {
  return inner.empty() ? "" : "<div class=\"row\">" + inner + "</div>\n";
}

std::string titled(const std::string& heading, const std::string& inner) {
  return inner.empty() ? "" : fmt::format("<h3>{}</h3>\n{}", html_text(heading), inner);
}

std::string folded(const std::string& heading, const std::string& inner) {
  return inner.empty()
             ? ""
             : fmt::format("<details><summary>{}</summary>{}</details>\n", html_text(heading), inner);
}

}  // namespace cleanfold::reports::html
