#include "base/json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/files.hpp"
#include "base/problems.hpp"

namespace cleanfold {
namespace {

// Copying or printing a JSON value is recursive, so the depth is checked before parsing.
bool nests_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > 64) return true;
  }
  return false;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  if (nests_too_deep(text)) throw InputError(fmt::format("{}: JSON nested deeper than 64 levels", source));
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(fmt::format("{}: not valid JSON: {}", source, what.substr(what.find("] ") + 2)));
  }
}

Json read_json(const fs::path& path) {
  return parse_json(read_file(path), display_path(path));
}

std::optional<Json> read_json_if_present(const fs::path& path) {
  try {
    return read_json(path);
  } catch (const std::system_error& error) {
    // ESTALE: another host replaced the file on NFS while it was open here.
    if (error.code().value() == ESTALE) return read_json(path);
    if (error.code().value() == ENOENT || error.code().value() == ENOTDIR) return std::nullopt;
    throw;
  }
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_document(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

double number_or_nan(const Json& value) {
  return value.is_number() ? value.get<double>() : NAN;
}

}  // namespace cleanfold
