#include "datasets/formats/dicom_fragments.hpp"

#include <fmt/format.h>

#include <bit>
#include <optional>

#include "base/problems.hpp"

namespace cleanfold {
namespace {

using Size = std::pair<std::size_t, std::size_t>;  // rows, columns

constexpr std::size_t best_run_length_ratio = 64;

std::size_t number_at(std::string_view stream, std::size_t at, std::size_t bytes) {
  return at + bytes > stream.size() ? 0
                                    : static_cast<std::size_t>(NpyType{'u', bytes, true}.number(&stream[at]));
}

// JPEG and JPEG-LS give it in the segment that starts the frame.
std::optional<Size> jpeg_size(std::string_view stream) {
  for (std::size_t at = 2; number_at(stream, at, 1) == 0xff;) {
    const std::size_t marker = number_at(stream, at + 1, 1);
    if ((marker >= 0xc0 && marker <= 0xc3) || marker == 0xf7)
      return Size{number_at(stream, at + 5, 2), number_at(stream, at + 7, 2)};
    at += marker == 0xff ? 1 : 2 + number_at(stream, at + 2, 2);
  }
  return std::nullopt;
}

// The code stream may lie inside JP2 boxes.
std::optional<Size> jpeg2000_size(std::string_view stream) {
  const std::size_t at = stream.substr(0, 4096).find("\xff\x4f\xff\x51");
  if (at == std::string_view::npos) return std::nullopt;
  return Size{number_at(stream, at + 12, 4) - number_at(stream, at + 20, 4),
              number_at(stream, at + 8, 4) - number_at(stream, at + 16, 4)};
}

[[noreturn]] void damaged_runs() {
  throw InputError("its RLE pixels are truncated or damaged; copy or export it again");
}

// PackBits, into every `stride`th byte.
void unpack_runs(std::string_view runs, char* out, std::size_t count, std::size_t stride) {
  for (std::size_t done = 0; done < count;) {
    if (runs.empty()) damaged_runs();
    const std::size_t code = static_cast<unsigned char>(runs[0]);
    const bool literal = code < 128;
    const std::size_t length = literal ? code + 1 : code == 128 ? 0 : 257 - code;
    const std::size_t used = 1 + (literal ? length : std::min<std::size_t>(length, 1));
    if (used > runs.size()) damaged_runs();
    for (std::size_t i = 0; i < length && done < count; ++i) out[stride * done++] = runs[literal ? 1 + i : 1];
    runs.remove_prefix(used);
  }
}

}  // namespace

void check_dicom_fragments(const DicomElements& elements, const VolumeInfo& info, std::size_t bytes_each) {
  if (elements.fragments.size() < info.size[0]) check_claimed_voxels(info, bytes_each, 0);
  if (elements.run_length()) {
    check_claimed_voxels(info, bytes_each, elements.pixels.size() * best_run_length_ratio);
    return;
  }
  check_claimed_voxels(info, 1, max_voxels);
  const std::string_view stream = elements.fragments.at(0);
  const std::optional<Size> size = stream.starts_with("\xff\xd8") ? jpeg_size(stream) : jpeg2000_size(stream);
  if (!size) throw InputError("expected pixels in RLE, JPEG, JPEG-LS or JPEG 2000, found something else");
  if (*size != Size(info.size[1], info.size[2])) {
    throw InputError(fmt::format("its header claims {} x {} pixels, but {} x {} are compressed in it",
                                 info.size[1], info.size[2], size->first, size->second));
  }
}

// A fragment is a frame: a table of offsets, then a segment for each byte of the pixels, highest first.
std::string decode_run_lengths(const DicomElements& elements, const VolumeInfo& info,
                               std::size_t bytes_each) {
  constexpr std::size_t table_bytes = 64;
  const std::size_t plane = info.size[1] * info.size[2];
  std::string pixels(info.values() * bytes_each, '\0');
  for (std::size_t frame = 0; frame < info.size[0]; ++frame) {
    const std::string_view fragment = elements.fragments.at(frame);
    const auto entry = [&](std::size_t i) {
      return static_cast<std::size_t>(NpyType{'u', 4}.number(&fragment[4 * i]));
    };
    if (fragment.size() < table_bytes || entry(0) != bytes_each) damaged_runs();
    for (std::size_t segment = 0; segment < bytes_each; ++segment) {
      const std::size_t start = entry(segment + 1);
      const std::size_t end = segment + 1 < bytes_each ? entry(segment + 2) : fragment.size();
      if (start > end || end > fragment.size()) damaged_runs();
      const std::size_t byte = std::endian::native == std::endian::big ? segment : bytes_each - 1 - segment;
      unpack_runs(fragment.substr(start, end - start), &pixels[frame * plane * bytes_each + byte], plane,
                  bytes_each);
    }
  }
  return pixels;
}

}  // namespace cleanfold
