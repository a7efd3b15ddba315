#include "datasets/formats/inflate.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "base/problems.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t step = 1 << 20;

class Inflater {
 public:
  explicit Inflater(std::string_view stream) : rest_(stream) {
    constexpr int gzip_or_zlib = 32;
    if (inflateInit2(&state_, MAX_WBITS + gzip_or_zlib) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  std::string read(std::size_t count) {
    std::string bytes;
    std::size_t have = 0;
    while (have < count && status_ == Z_OK) {
      if (have == bytes.size()) bytes.resize(std::min(count, have + step));
      const std::size_t offered = std::min(rest_.size(), step);
      state_.next_in = reinterpret_cast<const Bytef*>(std::to_address(rest_.begin()));
      state_.avail_in = static_cast<uInt>(offered);
      state_.next_out = reinterpret_cast<Bytef*>(&bytes[have]);
      state_.avail_out = static_cast<uInt>(bytes.size() - have);
      status_ = inflate(&state_, Z_NO_FLUSH);
      rest_.remove_prefix(offered - state_.avail_in);
      have = bytes.size() - state_.avail_out;
      // bgzip writes many members end to end.
      if (status_ == Z_STREAM_END && rest_.starts_with("\x1f\x8b")) status_ = inflateReset(&state_);
    }
    bytes.resize(have);
    return bytes;
  }

  // Reads to the end of the stream, where the checksum is.
  void finish() {
    while (status_ == Z_OK) read(4096);
    if (status_ == Z_STREAM_END) return;
    throw InputError(fmt::format("its compressed data is {}; copy the file again",
                                 status_ == Z_BUF_ERROR ? "truncated" : "damaged"));
  }

 private:
  std::string_view rest_;
  z_stream state_{};
  int status_ = Z_OK;
};

}  // namespace

std::string inflate_start(std::string_view stream, std::size_t count) {
  return Inflater(stream).read(count);
}

std::string inflate_checked(std::string_view stream, std::size_t count) {
  Inflater inflater(stream);
  std::string bytes = inflater.read(count);
  inflater.finish();
  if (bytes.size() < count) {
    throw InputError(fmt::format("its header claims {} bytes, but it inflates to {}", count, bytes.size()));
  }
  return bytes;
}

}  // namespace cleanfold::datasets
