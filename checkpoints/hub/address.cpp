#include "checkpoints/hub/address.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::checkpoints::hub {
namespace {

bool is_plain(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '_' ||
         c == '-';
}

// The cache separates owner and name with "--", so a name with "--" could share another model's folder.
bool is_repository_part(std::string_view text) {
  return is_plain_name(text) && text.size() <= 96 && text.find("--") == std::string_view::npos &&
         !text.starts_with('-') && !text.ends_with('-');
}

bool stays_inside(const std::string& path) {
  return std::ranges::none_of(path, [](unsigned char c) { return c < ' ' || c == '\\'; }) &&
         std::ranges::none_of(split(path, '/'), [](const std::string& part) {
           return part.empty() || part == "." || part == ".." || part.size() > 200;
         });
}

std::string percent_encode(std::string_view text, bool keep_slashes) {
  std::string encoded;
  for (const char c : text) {
    const bool kept = is_plain(c) || (keep_slashes && c == '/');
    encoded += kept ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string decode_slashes(std::string text) {
  for (std::size_t at = 0; (at = lower(text).find("%2f")) != std::string::npos;) text.replace(at, 3, "/");
  return text;
}

}  // namespace

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.size() <= 200 && !text.starts_with('.') && std::ranges::all_of(text, is_plain);
}

Address parse_address(const std::string& source) {
  const auto require = [&](bool holds, std::string_view what, std::string_view found) {
    if (holds) return;
    throw InputError(
        fmt::format("{}: \"{}\" is not a valid {}; expected hf://OWNER/NAME[@REVISION][/FILE], such as "
                    "hf://timm/resnet18.a1_in1k",
                    source, found, what));
  };
  std::vector<std::string> parts = split(std::string_view(source).substr(scheme.size()), '/');
  if (parts.back().empty()) parts.pop_back();
  require(parts.size() >= 2, "model", source.substr(scheme.size()));

  const std::size_t at = parts[1].find('@');
  const std::string name = parts[1].substr(0, at);
  Address address{parts[0] + '/' + name, "main", std::string(default_file)};
  auto rest = parts.begin() + 2;
  if (at != std::string::npos) address.revision = decode_slashes(parts[1].substr(at + 1));
  if (address.revision == "refs" && parts.size() >= 4 && parts[2] == "pr") {
    address.revision = "refs/pr/" + parts[3];
    rest += 2;
  }
  if (rest != parts.end()) address.file = fmt::format("{}", fmt::join(rest, parts.end(), "/"));

  require(is_repository_part(parts[0]), "owner", parts[0]);
  require(is_repository_part(name), "name", name);
  require(stays_inside(address.revision), "revision", address.revision);
  require(stays_inside(address.file), "file name", address.file);
  return address;
}

std::string url_of(const Address& address, const std::string& endpoint) {
  return fmt::format("{}/{}/resolve/{}/{}", endpoint, address.repository,
                     percent_encode(address.revision, false), percent_encode(address.file, true));
}

}  // namespace cleanfold::checkpoints::hub
