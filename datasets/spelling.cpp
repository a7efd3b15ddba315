#include "datasets/spelling.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cleanfold {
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

// The C library would do this by the locale, which differs between machines.
int small_letter(int code) {
  const auto within = [&](int low, int high) { return code >= low && code <= high; };
  if ((within(0xc0, 0xde) && code != 0xd7) || within(0x391, 0x3ab) || within(0x410, 0x42f)) return code + 32;
  if (within(0x400, 0x40f)) return code + 80;
  if (within(0x100, 0x137) || within(0x14a, 0x177)) return code | 1;
  if (within(0x139, 0x148) || within(0x179, 0x17e)) return code + code % 2;
  return code;
}

}  // namespace

std::string_view strip(std::string_view text) {
  while (const std::size_t length = space_at_front(text)) text.remove_prefix(length);
  while (const std::size_t length = space_at_back(text)) text.remove_suffix(length);
  return text;
}

std::string fold_spelling(std::string_view text) {
  std::string folded;
  while (!text.empty()) {
    if (const std::size_t length = space_at_front(text)) {
      text.remove_prefix(length);
    } else if (text.size() > 1 && (text[0] & 0xe0) == 0xc0) {
      const int code = small_letter((text[0] & 0x1f) << 6 | (text[1] & 0x3f));
      folded += {static_cast<char>(0xc0 | code >> 6), static_cast<char>(0x80 | (code & 0x3f))};
      text.remove_prefix(2);
    } else {
      folded += text[0];
      text.remove_prefix(1);
    }
  }
  return lower(folded);
}

std::string fold_name(std::string_view name) {
  std::string folded = fold_spelling(name);
  std::erase_if(folded, [](char c) { return c == '_' || c == '-'; });
  return folded;
}

std::string fold_loosely(std::string_view text) {
  constexpr std::string_view unaccented = "aaaaaa_ceeeeiiii_nooooo__uuuuy_y";  // U+00E0 to U+00FF
  const std::string folded = fold_spelling(text) + std::string(2, '\0');
  std::string plain;
  for (std::size_t i = 0; i + 2 < folded.size(); ++i) {
    const auto byte = [&](std::size_t ahead) { return static_cast<unsigned char>(folded[i + ahead]); };
    if (byte(0) == 0xcc) {  // a combining accent
      ++i;
    } else if (byte(0) == 0xc3 && (byte(1) & 0xe0) == 0xa0 && unaccented[byte(1) & 0x1f] != '_') {
      plain += unaccented[byte(1) & 0x1f];
      ++i;
    } else if (byte(0) == 0xef && (byte(1) == 0xbc || (byte(1) == 0xbd && byte(2) < 0x9f))) {  // full width
      plain += static_cast<char>(' ' + ((byte(1) & 1) << 6 | (byte(2) & 0x3f)));
      i += 2;
    } else {
      plain += folded[i];
    }
  }
  if (plain.ends_with('.')) plain.pop_back();
  return lower(plain);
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

}  // namespace cleanfold
