#include "datasets/layouts/group_pattern.hpp"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "datasets/tables/spelling.hpp"
#include "settings/schema.hpp"

namespace cleanfold::datasets {
namespace {

// The regular expression matches bytes, so a match may begin or end inside a UTF-8 character.
std::string whole_characters(std::string_view text, std::size_t begin, std::size_t end) {
  const auto continues = [&](std::size_t i) { return i < text.size() && (text[i] & 0xc0) == 0x80; };
  while (begin > 0 && continues(begin)) --begin;
  while (continues(end)) ++end;
  return std::string(text.substr(begin, end - begin));
}

}  // namespace

// Boost, because std::regex overflows the stack on long texts and has no limit on backtracking.
struct GroupPattern::Compiled {
  boost::regex expression;
};

GroupPattern::GroupPattern(std::string text) : text_(std::move(text)) {
  try {
    compiled_ = std::make_shared<Compiled>(boost::regex(text_));
  } catch (const boost::regex_error& error) {
    const std::string_view what = error.what();
    throw InputError(
        fmt::format(R"({}: expected a regular expression such as '(patient\d+)', found a fault at )"
                    "character {}: {}",
                    setting(), std::min<std::size_t>(error.position() + 1, text_.size()),
                    strip(what.substr(0, what.find("The error occurred")))));
  }
  if (compiled_->expression.mark_count() > 0) return;
  throw InputError(
      fmt::format("{}: expected a capture, found none; put parentheses round the part that names the group, "
                  "as in {}",
                  setting(), quote_pattern('(' + text_ + ')')));
}

std::string GroupPattern::group_of(std::string_view id, std::string_view path) const {
  std::string group;
  int first = static_cast<int>(compiled_->expression.mark_count()) + 1;
  for (const std::string_view text : {id, path}) {
    if (text.empty() || first == 1) continue;
    boost::cmatch match;
    try {
      if (!boost::regex_search(text.data(), text.data() + text.size(), match, compiled_->expression))
        continue;
    } catch (const std::runtime_error&) {
      throw InputError(fmt::format(
          "{}: the search in {} takes too many steps; avoid a repeat inside a repeat, as in (a+)+", setting(),
          in_quotes(text)));
    }
    for (int capture = 1; capture < first; ++capture) {
      if (match[capture].length() == 0) continue;
      group = whole_characters(text, match[capture].first - text.data(), match[capture].second - text.data());
      first = capture;
    }
  }
  return group;
}

std::string GroupPattern::setting() const {
  return "data.group_pattern = " + quote_pattern(text_);
}

std::string quote_pattern(const std::string& pattern) {
  const auto needs_an_escape = [](unsigned char c) { return c == '\'' || c < ' ' || c == 0x7f; };
  return std::ranges::any_of(pattern, needs_an_escape) ? settings::toml_value(pattern)
                                                       : '\'' + pattern + '\'';
}

}  // namespace cleanfold::datasets
