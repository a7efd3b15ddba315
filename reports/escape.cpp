#include "reports/escape.hpp"

#include <cctype>
#include <cstdlib>

#include "base/text.hpp"

namespace cleanfold::reports {
namespace {

bool is_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

// A character and its two neighbours. Beyond the ends of the text, the neighbour is a space.
struct Place {
  char before, here, after;
};

template <class Replace>
std::string replace_each(std::string_view text, Replace replace) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i)
    result += replace(Place{i > 0 ? text[i - 1] : ' ', text[i], i + 1 < text.size() ? text[i + 1] : ' '});
  return result;
}

std::string plain(char c) {
  return {is_control(c) ? ' ' : c};
}

std::string entity_or_plain(char c) {
  return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : plain(c);
}

std::string latex_character(Place at) {
  const bool starts_word = at.before == ' ' || at.before == '(';
  // clang-format off
  switch (at.here) {
    case '&': case '%': case '$': case '#': case '_': case '{': case '}': return {'\\', at.here};
    // Without braces, the previous row's line break would take these as its argument.
    case '[': case ']': case '*': return {'{', at.here, '}'};
    case '\\': return "\\textbackslash{}";
    case '~': return "\\textasciitilde{}";
    case '^': return "\\textasciicircum{}";
    case '`': return "\\textasciigrave{}";
    case '<': return "\\textless{}";
    case '>': return "\\textgreater{}";
    case '|': return "\\textbar{}";
    case '"': return starts_word ? "``" : "''";
    case '-': return at.after == '-' ? "-{}" : starts_word && at.after >= '0' && at.after <= '9' ? "$-$" : "-";
    default: return plain(at.here);
  }
  // clang-format on
}

}  // namespace

std::string html_text(std::string_view text) {
  return replace_each(text, [](Place at) -> std::string {
    return at.here == '"'    ? "&quot;"
           : at.here == '\'' ? "&#39;"
           : at.here == '\n' ? "\n"
                             : entity_or_plain(at.here);
  });
}

std::string markdown_text(std::string_view text) {
  std::string result = replace_each(trim(text), [](Place at) -> std::string {
    const bool inside_word = at.here == '_' && is_alphanumeric(at.before) && is_alphanumeric(at.after);
    if (at.here == '~') return "&#126;";
    if (at.here == '$') return "&#36;";
    if (inside_word || std::string_view("\\`*_[]|#").find(at.here) == std::string_view::npos)
      return entity_or_plain(at.here);
    return {'\\', at.here};
  });
  // Escape a prefix that would start a list, such as "- " or "1. ".
  const std::size_t mark = result.find_first_not_of("0123456789");
  if (mark != std::string::npos && result[mark + 1] == ' ' &&
      std::string_view(mark == 0 ? "+-" : ".)").find(result[mark]) != std::string_view::npos) {
    result.insert(mark, 1, '\\');
  }
  return result;
}

std::string latex_text(std::string_view text) {
  std::string result = replace_each(text, latex_character);
  constexpr std::string_view plus_minus = "±";
  for (std::size_t at = 0; (at = result.find(plus_minus, at)) != std::string::npos;)
    result.replace(at, plus_minus.size(), "$\\pm$");
  return result;
}

std::string spreadsheet_text(std::string_view text) {
  const std::string cell(text);
  const std::string_view start = trim(text).substr(0, 1);
  char* end = nullptr;
  static_cast<void>(std::strtod(cell.c_str(), &end));
  const bool number = *end == '\0';
  return !number && start.find_first_of("=+-@") == 0 ? '\'' + cell : cell;
}

std::string spreadsheet_line(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = spreadsheet_text(cell);
  return csv_line(cells);
}

}  // namespace cleanfold::reports
