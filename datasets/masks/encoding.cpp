#include "datasets/masks/encoding.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "datasets/formats/png_writer.hpp"
#include "datasets/geometry/regrid.hpp"

namespace cleanfold::datasets {
namespace {

std::string gzip(std::string_view bytes) {
  constexpr int gzip_header = 16;
  z_stream state{};
  if (deflateInit2(&state, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_header, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&state, deflateEnd);
  std::string stream;
  std::array<char, 1 << 16> block{};
  for (int status = Z_OK; status == Z_OK;) {
    const std::size_t offered = std::min<std::size_t>(bytes.size(), 1 << 30);
    state.next_in = reinterpret_cast<const Bytef*>(std::to_address(bytes.begin()));
    state.avail_in = static_cast<uInt>(offered);
    state.next_out = reinterpret_cast<Bytef*>(block.data());
    state.avail_out = block.size();
    status = deflate(&state, offered == bytes.size() ? Z_FINISH : Z_NO_FLUSH);
    bytes.remove_prefix(offered - state.avail_in);
    stream.append(block.data(), block.size() - state.avail_out);
  }
  return stream;
}

}  // namespace

MaskFile MaskEncoding::encode(std::span<const std::uint8_t> classes, const Extent& original) const {
  if (classes.size() != voxels_in(original)) {
    throw std::invalid_argument(
        fmt::format("{} classes for a mask of {} positions", classes.size(), voxels_in(original)));
  }
  const std::string_view head(preamble.data(), preamble_bytes);
  std::string bytes(container == Container::png ? "" : head);
  std::size_t at = bytes.size();
  bytes.resize(at + voxels_in(size) * element_bytes);
  for (const std::uint8_t number : regrid(classes, original, size, to_original, 0)) {
    for (std::size_t i = 0; i < element_bytes; ++i) bytes[at++] = elements[number][i];
  }
  if (container == Container::png) return {".png", encode_png(size[1], size[2], bytes, head)};
  return container == Container::nifti ? MaskFile{".nii.gz", gzip(bytes)}
                                       : MaskFile{".npy", std::move(bytes)};
}

}  // namespace cleanfold::datasets
