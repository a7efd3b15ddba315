#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cleanfold::datasets {

/// The regular expression of data.group_pattern, in Perl's syntax.
class GroupPattern {
 public:
  /// Throws InputError if the pattern is malformed or has no capture group.
  explicit GroupPattern(std::string text);

  /// The first non-empty capture group, from the id or else from the path. Empty if there is none. Throws
  /// InputError if the search takes too many steps.
  std::string group_of(std::string_view id, std::string_view path) const;

  /// `data.group_pattern = '(patient\d+)'`.
  std::string setting() const;

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<const Compiled> compiled_;
};

/// Quotes the pattern for TOML. Uses a literal string where possible, so backslashes need no doubling.
std::string quote_pattern(const std::string& pattern);

}  // namespace cleanfold::datasets
