#pragma once

#include <string>
#include <string_view>

namespace cleanfold::checkpoints::hub {

inline constexpr std::string_view scheme = "hf://";
inline constexpr std::string_view default_file = "model.safetensors";

/// A file on the Hugging Face hub. Each member is safe to append to a folder's path: none escapes the folder.
struct Address {
  std::string repository;  // OWNER/NAME
  std::string revision;
  std::string file;
};

/// Reads hf://OWNER/NAME[@REVISION][/FILE]. Throws InputError.
Address parse_address(const std::string& source);

/// Whether `text` is a commit hash: 40 hex digits.
bool is_commit(std::string_view text);
/// Whether `text` is a safe file name: only letters, digits, `.`, `_` and `-`, and no leading dot.
bool is_plain_name(std::string_view text);

/// The URL of the file on the hub at `endpoint`.
std::string url_of(const Address& address, const std::string& endpoint);

}  // namespace cleanfold::checkpoints::hub
