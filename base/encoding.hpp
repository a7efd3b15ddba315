#pragma once

#include <string>
#include <string_view>

namespace cleanfold {

/// Converts a file's text to UTF-8 with "\n" line ends. A byte-order mark overrides `encoding`. Throws
/// InputError, with `source`, the line and `remedy`, at bytes that are not valid text in the encoding.
std::string to_utf8(std::string_view bytes, std::string_view source, const std::string& encoding = "utf-8",
                    std::string_view remedy = "save it as UTF-8");

/// Whether to_utf8() knows this name.
bool is_encoding(const std::string& name);

}  // namespace cleanfold
