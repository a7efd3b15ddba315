#include "base/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/problems.hpp"

namespace cleanfold {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> convert(std::string_view bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  // No encoding takes more than three bytes of UTF-8 for each of its own.
  std::string text(bytes.size() * (encoding == "UTF-8"sv ? 1 : 3), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

// Without a mark, the zero bytes of the first letter give UTF-16 away.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0')) return "UTF-16BE";
  return nullptr;
}

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool carriage_return = text[i] == '\r';
    text[kept++] = carriage_return ? '\n' : text[i];
    if (carriage_return && text[i + 1] == '\n') ++i;
  }
  text.resize(kept);
}

}  // namespace

std::string to_utf8(std::string_view bytes, std::string_view source) {
  const char* wide = wide_encoding(bytes);
  auto text = convert(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr) text = convert(bytes, "WINDOWS-1252");
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError(
        fmt::format("{}: not a text file in UTF-8, UTF-16 or Windows-1252; save it as UTF-8", source));
  }
  while (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  unify_line_ends(*text);
  if (text->ends_with('\x1a')) text->pop_back();  // the end-of-file mark of old Windows tools
  return *text;
}

}  // namespace cleanfold
