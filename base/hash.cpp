#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include "base/files.hpp"

namespace cleanfold {
namespace {

std::string to_hex(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

struct Hasher::State {
  XXH3_state_t xxh;
};

Hasher::Hasher() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->xxh);
}

Hasher::~Hasher() = default;

Hasher& Hasher::add(std::string_view bytes) {
  XXH3_128bits_update(&state_->xxh, bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::add_field(std::string_view bytes) {
  return add(std::to_string(bytes.size()) + ':').add(bytes);
}

std::string Hasher::hex() const {
  return to_hex(XXH3_128bits_digest(&state_->xxh));
}

std::string hash_bytes(std::string_view bytes) {
  return to_hex(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string hash_file(const fs::path& path) {
  constexpr std::size_t block_bytes = 1 << 22;  // at most this much of the file is resident at a time
  const MappedFile file(path);
  Hasher hasher;
  for (std::size_t first = 0; first < file.bytes().size(); first += block_bytes) {
    const std::string_view block = file.bytes().substr(first, block_bytes);
    hasher.add(block);
    if (file.bytes().size() > block_bytes) release_pages(block);
  }
  return hasher.hex();
}

}  // namespace cleanfold
