#include "datasets/cache/sample_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "datasets/cache/format.hpp"

namespace cleanfold::datasets {
namespace {

template <class T>
void convert(const char* elements, std::size_t count, std::size_t stride, float* out) {
  for (std::size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, elements + i * stride * sizeof(T), sizeof(T));
    out[i] = static_cast<float>(value);
  }
}

// Whether the header matches the file's size. Divides instead of multiplying, to avoid overflow.
bool describes(const CacheHeader& header, std::size_t file_bytes) {
  if (header.type > static_cast<std::uint64_t>(ElementType::float32) || header.rank == 0 ||
      header.rank > header.shape.size() || header.rows == 0 || header.rows > file_bytes ||
      header.data_offset() > file_bytes) {
    return false;
  }
  if (header.varies()) return std::ranges::all_of(header.shape, [](auto length) { return length >= 0; });
  std::size_t left = file_bytes - header.data_offset();
  for (std::size_t axis = 0; axis < header.rank; ++axis) {
    if (header.shape[axis] <= 0 || left % header.shape[axis] != 0) return false;
    left /= header.shape[axis];
  }
  return left == header.rows * element_bytes(static_cast<ElementType>(header.type));
}

}  // namespace

std::size_t element_bytes(ElementType type) {
  if (type == ElementType::uint8) return 1;
  return type == ElementType::float32 ? 4 : 2;
}

void to_floats(ElementType type, const char* elements, std::size_t count, std::size_t stride, float* out) {
  switch (type) {
    case ElementType::uint8:
      return convert<std::uint8_t>(elements, count, stride, out);
    case ElementType::int16:
      return convert<std::int16_t>(elements, count, stride, out);
    case ElementType::uint16:
      return convert<std::uint16_t>(elements, count, stride, out);
    case ElementType::float32:
      return convert<float>(elements, count, stride, out);
  }
}

std::size_t elements_in(std::span<const std::int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

SampleCache::SampleCache(const fs::path& file) : file_(file) {
  const std::string_view bytes = file_.bytes();
  const CacheHeader expected;
  CacheHeader header;
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  const auto refusal = [&] {
    return std::runtime_error(
        fmt::format("{}: not a whole sample cache of version {}; run again to rebuild it", display_path(file),
                    expected.version));
  };
  if (header.magic != expected.magic || header.version != expected.version ||
      !describes(header, bytes.size()))
    throw refusal();
  layout_.type = static_cast<ElementType>(header.type);
  layout_.shape.assign(header.shape.data(), header.shape.data() + header.rank);
  layout_.full_scale = header.full_scale;
  rows_ = header.rows;
  entries_offset_ = header.entry_offset(0);
  data_offset_ = header.data_offset();
  try {
    if (row(rows_ - 1).end() != bytes.end()) throw refusal();
  } catch (const std::runtime_error&) {
    throw refusal();
  }
}

std::span<const std::int64_t> SampleCache::entry(std::size_t index) const {
  if (index >= rows_) throw std::out_of_range(fmt::format("row {} of a cache of {} rows", index, rows_));
  const std::string_view bytes = file_.bytes();
  const std::size_t length = 1 + layout_.shape.size();
  const std::span found(reinterpret_cast<const std::int64_t*>(&bytes[entries_offset_]) + index * length,
                        length);
  const auto offset = static_cast<std::size_t>(found[0]);
  const bool placed =
      offset >= data_offset_ && offset < bytes.size() && offset == CacheHeader::aligned(offset);
  std::size_t room = placed ? (bytes.size() - offset) / element_bytes(layout_.type) : 0;
  for (const std::int64_t axis : found.subspan(1)) room = axis > 0 ? room / axis : 0;
  if (room == 0) throw std::runtime_error("the sample cache is damaged; run again to rebuild it");
  return found;
}

std::vector<std::int64_t> SampleCache::shape_of(std::size_t index) const {
  if (!layout_.varies()) return layout_.shape;
  const auto shape = entry(index).subspan(1);
  return {shape.begin(), shape.end()};
}

std::string_view SampleCache::row(std::size_t index) const {
  if (const std::size_t size = layout_.bytes(); size > 0 && index < rows_)
    return file_.bytes().substr(data_offset_ + index * size, size);
  const auto found = entry(index);
  return file_.bytes().substr(found[0], elements_in(found.subspan(1)) * element_bytes(layout_.type));
}

void SampleCache::read_row(std::size_t index, float* out) const {
  const std::string_view elements = row(index);
  to_floats(layout_.type, &elements.front(), elements.size() / element_bytes(layout_.type), 1, out);
}

std::string_view SampleCache::content_hash(std::size_t index) const {
  return file_.bytes().substr(CacheHeader::hash_offset(index), CacheHeader::hash_bytes);
}

}  // namespace cleanfold::datasets
