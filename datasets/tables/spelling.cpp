#include "datasets/tables/spelling.hpp"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::array<std::string_view, 8> spaces{" ",      "\t",     "\n",     "\u00a0",
                                                 "\u200b", "\u202f", "\u3000", "\ufeff"};

std::size_t space_at_front(std::string_view text) {
  if (text.empty() || (text[0] > ' ' && text[0] <= '~')) return 0;
  const auto space = std::ranges::find_if(spaces, [&](auto s) { return text.starts_with(s); });
  return space == spaces.end() ? 0 : space->size();
}

std::size_t space_at_back(std::string_view text) {
  if (text.empty() || (text.back() > ' ' && text.back() <= '~')) return 0;
  const auto space = std::ranges::find_if(spaces, [&](auto s) { return text.ends_with(s); });
  return space == spaces.end() ? 0 : space->size();
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string normalized(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  std::string result;
  icu::StringByteSink sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  form(status)->normalizeUTF8(0, text, sink, nullptr, status);
  return result;
}

// Maps each character with `change`, and drops it if the result is U_SENTINEL.
std::string with_each_character(std::string_view text, UChar32 (*change)(UChar32)) {
  std::string result;
  while (!text.empty()) {
    UChar32 code = 0;
    std::size_t length = 0;
    U8_NEXT(text, length, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (code < 0) {
      result += text.substr(0, length);
    } else if (const UChar32 changed = change(code); changed != U_SENTINEL) {
      std::array<char, U8_MAX_LENGTH> bytes{};
      std::size_t used = 0;
      U8_APPEND_UNSAFE(bytes, used, changed);
      result.append(bytes.data(), used);
    }
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace

std::string_view strip(std::string_view text) {
  while (const std::size_t length = space_at_front(text)) text.remove_prefix(length);
  while (const std::size_t length = space_at_back(text)) text.remove_suffix(length);
  return text;
}

std::string normalize_unicode(std::string_view text) {
  return is_ascii(text) ? lower(text) : normalized(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

// Uses simple case folding, letter by letter, since full case folding would make "Maße" equal to "Masse".
std::string normalize_spelling(std::string_view text) {
  std::string joined;
  while (!text.empty()) {
    const std::size_t space = space_at_front(text);
    if (space == 0) joined += text[0];
    text.remove_prefix(std::max<std::size_t>(space, 1));
  }
  if (is_ascii(joined)) return lower(joined);
  return with_each_character(joined, [](UChar32 code) { return u_foldCase(code, U_FOLD_CASE_DEFAULT); });
}

std::string normalize_name(std::string_view name) {
  std::string folded = normalize_spelling(normalize_unicode(name));
  std::erase_if(folded, [](char c) { return c == '_' || c == '-'; });
  return folded;
}

std::string normalize_loosely(std::string_view text) {
  const std::string apart =
      normalized(normalize_spelling(normalize_unicode(text)), icu::Normalizer2::getNFDInstance);
  std::string plain = with_each_character(apart, [](UChar32 code) {
    return ublock_getCode(code) == UBLOCK_COMBINING_DIACRITICAL_MARKS ? U_SENTINEL : code;
  });
  if (plain.ends_with('.')) plain.pop_back();
  return plain;
}

bool is_missing_marker(std::string_view cell) {
  constexpr std::array<std::string_view, 7> markers{"na", "n/a", "#n/a", "<na>", "nan", "null", "?"};
  return cell.size() <= 4 && std::ranges::find(markers, lower(cell)) != markers.end();
}

bool names_an_identifier(std::string_view name) {
  constexpr std::array<std::string_view, 13> stems{"patient", "subj",  "participant", "person",  "case",
                                                   "study",   "donor", "animal",      "speaker", "user",
                                                   "mrn",     "group", "individual"};
  const std::string small = lower(name);
  return small == "id" || small == "pid" || small.ends_with("_id") || small.ends_with(" id") ||
         name.ends_with("ID") || name.ends_with("Id") ||
         std::ranges::any_of(stems, [&](auto stem) { return small.find(stem) != std::string::npos; });
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 160);
  while (length < text.size() && (text[length] & 0xc0) == 0x80) ++length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  return '"' + shown + (length < text.size() ? "...\"" : "\"");
}

}  // namespace cleanfold::datasets
