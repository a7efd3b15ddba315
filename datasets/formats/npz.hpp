#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/formats/npy.hpp"

struct zip;
struct zip_file;

namespace cleanfold::datasets {

// Any fault in the file throws an InputError that names it. An archive and its arrays are not thread-safe.

/// One array of an archive, read from front to back. It must not outlive the archive.
class NpzArray {
 public:
  NpzArray(zip* archive, const std::string& name, const std::string& source, std::size_t archive_bytes);

  const NpyHeader& header() const { return header_; }
  /// `data.npz: array "x"`.
  const std::string& where() const { return where_; }
  /// The elements of the next `count` rows in C order. Reading the last row verifies the checksum.
  std::string read_rows(std::size_t count);

 private:
  std::string read(std::size_t count);

  std::string where_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  std::size_t bytes_left_ = 0;
  NpyHeader header_;
  std::size_t next_row_ = 0;
  std::string fortran_elements_;  // the whole array, since each row is spread over all of it
};

/// An archive written by numpy.savez or numpy.savez_compressed.
class Npz {
 public:
  explicit Npz(const fs::path& file);

  const fs::path& path() const { return path_; }
  std::string source() const { return display_path(path_); }
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;
  NpzArray open(const std::string& name) const;

 private:
  fs::path path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
};

}  // namespace cleanfold::datasets
