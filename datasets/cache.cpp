#include "datasets/cache.hpp"

#include <fmt/format.h>

#include <cstring>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "datasets/cache_format.hpp"

namespace cleanfold {
namespace {

template <class T>
void convert(const char* elements, std::size_t count, std::size_t stride, float* out) {
  for (std::size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, elements + i * stride * sizeof(T), sizeof(T));
    out[i] = static_cast<float>(value);
  }
}

// Divides instead of multiplying, so that no header can overflow the sum.
bool describes(const CacheHeader& header, std::size_t file_bytes) {
  if (header.type > static_cast<std::uint64_t>(ElementType::float32) || header.rank == 0 ||
      header.rank > header.shape.size() || header.rows == 0 || header.rows > file_bytes ||
      header.data_offset() > file_bytes) {
    return false;
  }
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

std::size_t SampleLayout::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

SampleCache::SampleCache(const fs::path& file) : file_(file) {
  const std::string_view bytes = file_.bytes();
  const CacheHeader expected;
  CacheHeader header;
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (header.magic != expected.magic || header.version != expected.version ||
      !describes(header, bytes.size())) {
    throw std::runtime_error(
        fmt::format("{}: not a whole sample cache of version {}; run again to rebuild it", display_path(file),
                    expected.version));
  }
  layout_.type = static_cast<ElementType>(header.type);
  layout_.shape.assign(header.shape.data(), header.shape.data() + header.rank);
  layout_.full_scale = header.full_scale;
  rows_ = header.rows;
  data_offset_ = header.data_offset();
}

std::vector<std::int64_t> SampleCache::shape_of(std::size_t) const {
  return layout_.shape;
}

std::string_view SampleCache::row(std::size_t index) const {
  if (index >= rows_) throw std::out_of_range(fmt::format("row {} of a cache of {} rows", index, rows_));
  return file_.bytes().substr(data_offset_ + index * layout_.bytes(), layout_.bytes());
}

void SampleCache::read_row(std::size_t index, float* out) const {
  to_floats(layout_.type, &row(index).front(), layout_.elements(), 1, out);
}

std::string_view SampleCache::content_hash(std::size_t index) const {
  return file_.bytes().substr(CacheHeader::hash_offset(index), CacheHeader::hash_bytes);
}

}  // namespace cleanfold
