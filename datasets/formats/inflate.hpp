#pragma once

#include <string>
#include <string_view>

namespace cleanfold::datasets {

// These take a gzip or zlib stream. They allocate as data is inflated, not `count` bytes in advance.

inline constexpr std::size_t best_deflate_ratio = 1032;

inline bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

/// The first `count` bytes, or as many as there are before the end or any damage.
std::string inflate_start(std::string_view stream, std::size_t count);
/// The first `count` bytes. Throws InputError, with the reason alone, if there are fewer, or if the stream
/// is damaged anywhere.
std::string inflate_checked(std::string_view stream, std::size_t count);

}  // namespace cleanfold::datasets
