#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cleanfold {

/// Keeps keys in the order they were written. NaN and infinity are written as null.
using Json = nlohmann::ordered_json;

/// Throws InputError, naming `source`, for text that is not JSON or nests deeper than 64 levels.
Json parse_json(std::string_view text, std::string_view source);
Json read_json(const std::filesystem::path& path);
std::optional<Json> read_json_if_present(const std::filesystem::path& path);

/// On one line, or indented with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const Json& value);
std::string json_document(const Json& value);

/// The number, or NaN for null.
double number_or_nan(const Json& value);

}  // namespace cleanfold
