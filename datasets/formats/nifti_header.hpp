#pragma once

#include <array>
#include <string>
#include <string_view>

#include "datasets/formats/npy.hpp"

namespace cleanfold::datasets {

/// The fields of a NIfTI header, of either version and byte order.
class NiftiHeader {
 public:
  struct Field {
    std::size_t offset;
    char kind;
    std::size_t bytes;
  };

  /// The offsets and types of the fields, which differ between NIfTI-1 and NIfTI-2.
  struct Version {
    std::size_t header_bytes, magic_offset;
    std::string_view magic;
    Field datatype, dim, pixdim, vox_offset, scaling, units, form_codes, quaternion, srow;
  };

  static constexpr int rgb_code = 128;
  static constexpr std::array<std::pair<int, NpyType>, 11> types{{{2, {'u', 1}},
                                                                  {4, {'i', 2}},
                                                                  {8, {'i', 4}},
                                                                  {16, {'f', 4}},
                                                                  {64, {'f', 8}},
                                                                  {rgb_code, {'u', 1}},
                                                                  {256, {'i', 1}},
                                                                  {512, {'u', 2}},
                                                                  {768, {'u', 4}},
                                                                  {1024, {'i', 8}},
                                                                  {1280, {'u', 8}}}};

  /// A header with only its size and signature set.
  explicit NiftiHeader(int version);
  /// From the start of a file, gzipped or not. Throws InputError, with the reason alone.
  explicit NiftiHeader(std::string_view file);
  /// Converts the .hdr file of a NIfTI or Analyze 7.5 pair to the equivalent single-file header.
  static NiftiHeader of_pair(std::string_view file);
  static bool starts(std::string_view file);
  [[noreturn]] static void damaged(std::string_view what);

  const Version& fields() const { return *version_; }
  bool big_endian() const { return big_endian_; }
  const std::string& bytes() const { return bytes_; }
  /// `index` treats the field as an array, so it also reaches the fields of the same type that follow.
  double get(const Field& field, std::size_t index = 0) const;
  void set(const Field& field, std::size_t index, double value);

 private:
  std::string bytes_;
  const Version* version_;
  bool big_endian_ = false;
};

}  // namespace cleanfold::datasets
