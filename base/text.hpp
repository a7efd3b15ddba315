#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold {

// For ASCII, whatever the locale.
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
constexpr bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
constexpr bool is_letter(char c) {
  return is_upper(c) || is_lower(c);
}

std::string_view trim(std::string_view text);
/// ASCII letters only.
std::string lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// Orders runs of digits by their value: "2" before "10", "case9" before "case10".
bool natural_less(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a misspelling of, if any is similar enough.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);
/// ` (did you mean "x"?)`, or nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

/// `a, b, c and 4 more`.
std::string list_some(const std::vector<std::string>& items, std::size_t most = 8);
/// `1 fold`, `5 folds`; the plural is the noun and an "s" unless given.
std::string count_of(std::size_t count, std::string_view noun, std::string_view plural = {});
/// `8.2 s`, `3 min 05 s`, `2 h 10 min`.
std::string format_seconds(double seconds);
/// `512 B`, `1.5 MB`.
std::string format_bytes(std::int64_t bytes);

/// Lines of left-aligned columns, two spaces apart.
std::string align_columns(const std::vector<std::vector<std::string>>& rows);
/// One CSV record with its newline, quoted as RFC 4180 asks.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace cleanfold
