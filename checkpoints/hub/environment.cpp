#include "checkpoints/hub/environment.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::checkpoints::hub {
namespace {

bool is_on(const char* name) {
  const std::string value = lower(environment_variable(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<fs::path> path_in(const char* name) {
  auto text = environment_variable(name);
  if (!text) return std::nullopt;
  const auto home = environment_variable("HOME");
  if (home && text->starts_with("$HOME/")) text->replace(0, 5, "~");  // no shell has expanded it
  if (home && (*text == "~" || text->starts_with("~/"))) text->replace(0, 1, *home);
  return fs::absolute(*text);
}

std::optional<fs::path> home_folder() {
  if (auto folder = path_in("HF_HOME")) return folder;
  if (const auto folder = path_in("XDG_CACHE_HOME")) return *folder / "huggingface";
  if (const auto folder = path_in("HOME")) return *folder / ".cache/huggingface";
  return std::nullopt;
}

std::string stored_token() {
  auto file = path_in("HF_TOKEN_PATH");
  if (const auto home = home_folder(); home && !file) file = *home / "token";
  try {
    return file ? read_file(*file) : "";
  } catch (const std::system_error&) {
    return "";  // in a shared HF_HOME, the file may belong to another user
  }
}

long seconds_in(const char* name) {
  const double seconds = std::strtod(environment_variable(name).value_or("").c_str(), nullptr);
  return seconds > 0 ? std::lround(std::clamp(seconds, 1.0, 86400.0)) : 10;
}

}  // namespace

fs::path cache_folder() {
  if (const auto folder = path_in("HF_HUB_CACHE")) return *folder;
  if (const auto folder = path_in("HUGGINGFACE_HUB_CACHE")) return *folder;
  if (const auto home = home_folder()) return *home / "hub";
  throw InputError("no folder for the hub's cache, as HOME is not set; set HF_HOME");
}

bool offline() {
  return is_on(environment_variable("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE");
}

std::string endpoint() {
  std::string url = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string token() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  auto text = environment_variable("HF_TOKEN");
  if (!text) text = environment_variable("HUGGING_FACE_HUB_TOKEN");
  if (!text) text = stored_token();
  std::erase_if(*text, [](unsigned char c) { return c <= ' '; });  // a newline would inject a header
  return *text;
}

long metadata_timeout_seconds() {
  return seconds_in("HF_HUB_ETAG_TIMEOUT");
}

long download_timeout_seconds() {
  return seconds_in("HF_HUB_DOWNLOAD_TIMEOUT");
}

}  // namespace cleanfold::checkpoints::hub
