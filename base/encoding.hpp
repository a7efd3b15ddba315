#pragma once

#include <string>
#include <string_view>

namespace cleanfold {

/// The text of a file as people save it (UTF-8, UTF-16 or UTF-32 with or without a byte-order mark, or
/// Windows-1252) as UTF-8 with "\n" line ends. Throws InputError, naming `source`, if it is not text.
std::string to_utf8(std::string_view bytes, std::string_view source);

}  // namespace cleanfold
