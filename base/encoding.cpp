#include "base/encoding.hpp"

#include <fmt/format.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>

#include "base/problems.hpp"

namespace cleanfold {
namespace {

// Appends the converted bytes to `text`, up to the first invalid sequence. Returns whether all were valid.
bool convert(std::string_view bytes, const char* encoding, std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding, &status));
  const icu::LocalUConverterPointer to(ucnv_open("utf-8", &status));
  ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  constexpr std::ptrdiff_t most_at_once = 1 << 20;  // ICU counts in 32 bits
  std::array<char16_t, 1024> pivot{};
  char16_t* pivot_in = pivot.data();
  char16_t* pivot_out = pivot.data();
  std::array<char, 4096> block{};
  const char* in = std::to_address(bytes.begin());
  const char* const end = std::to_address(bytes.end());
  for (bool done = bytes.empty(); !done && U_SUCCESS(status) != 0;) {
    char* out = block.data();
    const char* const stop = in + std::min(end - in, most_at_once);
    ucnv_convertEx(to.getAlias(), from.getAlias(), &out, std::to_address(block.end()), &in, stop,
                   pivot.data(), &pivot_in, &pivot_out, std::to_address(pivot.end()), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(stop == end), &status);
    text.append(block.data(), out);
    done = in == end && status != U_BUFFER_OVERFLOW_ERROR;
    if (status == U_BUFFER_OVERFLOW_ERROR) status = U_ZERO_ERROR;
  }
  return U_SUCCESS(status) != 0;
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

std::string to_utf8(std::string_view bytes, std::string_view source, const std::string& encoding,
                    std::string_view remedy) {
  const std::string start(bytes.substr(0, 5));
  UErrorCode status = U_ZERO_ERROR;
  const char* marked =
      ucnv_detectUnicodeSignature(start.c_str(), static_cast<int>(start.size()), nullptr, &status);
  const char* name = marked != nullptr ? marked : encoding.c_str();
  std::string text;
  text.reserve(bytes.size());
  const bool converted = convert(bytes, name, text);
  unify_line_ends(text);
  if (const std::size_t zero = text.find('\0'); !converted || zero != std::string::npos) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n');
    throw InputError(
        fmt::format("{}:{}: expected text in {}, found other bytes; {}", source, line, name, remedy));
  }
  while (text.starts_with("\ufeff")) text.erase(0, 3);
  if (text.ends_with('\x1a')) text.pop_back();  // the end-of-file mark of old Windows tools
  return text;
}

bool is_encoding(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  return icu::LocalUConverterPointer(ucnv_open(name.c_str(), &status)).isValid() != 0;
}

}  // namespace cleanfold
