#include "datasets/formats/nifti_header.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/problems.hpp"
#include "datasets/formats/inflate.hpp"

namespace cleanfold::datasets {
namespace {

using namespace std::string_view_literals;
using Version = NiftiHeader::Version;

constexpr NiftiHeader::Field own_size{0, 'i', 4};

// clang-format off
constexpr std::array versions{
  Version{348, 344, "n+1\0"sv, {70, 'i', 2}, {40, 'i', 2}, {76, 'f', 4}, {108, 'f', 4}, {112, 'f', 4},
          {123, 'u', 1}, {252, 'i', 2}, {256, 'f', 4}, {280, 'f', 4}},
  Version{540, 4, "n+2\0"sv, {12, 'i', 2}, {16, 'i', 8}, {104, 'f', 8}, {168, 'i', 8}, {176, 'f', 8},
          {500, 'i', 4}, {344, 'i', 4}, {352, 'f', 8}, {400, 'f', 8}}};
// clang-format on

std::string header_of(std::string_view bytes) {
  const std::size_t most = versions[1].header_bytes;
  return is_gzip(bytes) ? inflate_start(bytes, most) : std::string(bytes.substr(0, most));
}

const Version* version_of(std::string_view header) {
  for (const Version& version : versions) {
    if (header.size() >= version.header_bytes && header.substr(version.magic_offset, 4) == version.magic)
      return &version;
  }
  return nullptr;
}

}  // namespace

NiftiHeader::NiftiHeader(int version) : version_(&versions.at(version - 1)) {
  bytes_.resize(version_->header_bytes);
  bytes_.replace(version_->magic_offset, 4, version_->magic);
  if (version == 2) bytes_.replace(version_->magic_offset + 4, 4, "\r\n\x1a\n");
  set(own_size, 0, static_cast<double>(bytes_.size()));
}

NiftiHeader::NiftiHeader(std::string_view file) : bytes_(header_of(file)), version_(version_of(bytes_)) {
  if (version_ == nullptr) damaged("it is cut short or has no signature");
  bytes_.resize(version_->header_bytes);
  const auto has_own_size = [&] { return get(own_size) == static_cast<double>(bytes_.size()); };
  big_endian_ = !has_own_size();
  if (!has_own_size()) damaged("its size is wrong");
}

NiftiHeader NiftiHeader::of_pair(std::string_view file) {
  std::string bytes = header_of(file);
  const bool second = bytes.size() > 8 && bytes.substr(4, 4) == "ni2\0"sv;
  const Version& version = versions.at(second ? 1 : 0);
  if (bytes.size() < version.header_bytes) damaged("it is cut short");
  const bool analyze = !second && bytes.substr(version.magic_offset, 4) != "ni1\0"sv;
  NiftiHeader header(bytes.replace(version.magic_offset, 4, version.magic));
  if (analyze) {  // Analyze has other fields at these offsets
    header.set(version.units, 0, 0);
    header.set(version.form_codes, 0, 0);
    header.set(version.form_codes, 1, 0);
  }
  return header;
}

bool NiftiHeader::starts(std::string_view file) {
  return version_of(header_of(file)) != nullptr;
}

void NiftiHeader::damaged(std::string_view what) {
  throw InputError(fmt::format("damaged NIfTI header: {}", what));
}

double NiftiHeader::get(const Field& field, std::size_t index) const {
  return NpyType{field.kind, field.bytes, big_endian_}.number(&bytes_[field.offset + index * field.bytes]);
}

void NiftiHeader::set(const Field& field, std::size_t index, double value) {
  const std::uint64_t bits = field.kind != 'f'  ? static_cast<std::uint64_t>(value)
                             : field.bytes == 8 ? std::bit_cast<std::uint64_t>(value)
                                                : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  for (std::size_t i = 0; i < field.bytes; ++i) {
    bytes_[field.offset + index * field.bytes + i] =
        static_cast<char>(bits >> 8 * (big_endian_ ? field.bytes - 1 - i : i));
  }
}

}  // namespace cleanfold::datasets
