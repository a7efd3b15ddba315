#pragma once

#include <string>
#include <string_view>

namespace cleanfold::hub {

inline constexpr std::string_view scheme = "hf://";
inline constexpr std::string_view default_file = "model.safetensors";

/// A file on the hub. No member can lead out of a folder that it is appended to.
struct Address {
  std::string repository;  // OWNER/NAME
  std::string revision;
  std::string file;
};

/// Reads hf://OWNER/NAME[@REVISION][/FILE]. Throws InputError.
Address parse_address(const std::string& source);

/// Whether this is 40 hex digits.
bool is_commit(std::string_view text);
/// Whether this names something inside a folder, with letters, digits, `.`, `_` and `-` alone.
bool is_plain_name(std::string_view text);

/// Where the hub at `endpoint` serves the file.
std::string url_of(const Address& address, const std::string& endpoint);

}  // namespace cleanfold::hub
