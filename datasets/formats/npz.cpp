#include "datasets/formats/npz.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>

#include "base/problems.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::string_view extension = ".npy";
constexpr zip_int64_t max_arrays = 10'000;

[[noreturn]] void damaged_archive(std::string_view reason) {
  throw InputError(fmt::format("the archive is damaged ({}); copy or save it again", reason));
}

// Runs `action`, and prefixes any InputError with `where`.
auto at(const std::string& where, const auto& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(where + ": " + error.what());
  }
}

}  // namespace

NpzArray::NpzArray(zip* archive, const std::string& name, const std::string& source,
                   std::size_t archive_bytes)
    : where_(fmt::format("{}: array {}", source, in_quotes(name))), file_(nullptr, zip_fclose) {
  header_ = at(where_, [&] {
    zip_stat_t entry;
    if (zip_stat(archive, (name + std::string(extension)).c_str(), 0, &entry) != 0)
      damaged_archive(zip_strerror(archive));
    if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
      throw InputError("neither stored nor deflated; save it with numpy.savez or numpy.savez_compressed");
    }
    const std::size_t best_ratio = entry.comp_method == ZIP_CM_STORE ? 1 : 1032;
    if (entry.comp_size > archive_bytes || entry.size > entry.comp_size * best_ratio) {
      damaged_archive(fmt::format("it claims {} bytes, more than it can hold", entry.size));
    }
    file_.reset(zip_fopen_index(archive, entry.index, 0));
    if (!file_) damaged_archive(zip_strerror(archive));
    bytes_left_ = entry.size;
    return read_npy_header([&](std::size_t count) { return read(count); }, entry.size);
  });
}

std::string NpzArray::read(std::size_t count) {
  // The buffer grows as data arrives, since the size in the headers may be false.
  constexpr std::size_t step = 4 << 20;
  std::string bytes;
  while (bytes.size() < count) {
    const std::size_t have = bytes.size();
    bytes.resize(std::min(count, have + step));
    const zip_int64_t got = zip_fread(file_.get(), &bytes[have], bytes.size() - have);
    if (got <= 0) damaged_archive(got < 0 ? zip_file_strerror(file_.get()) : "the array ends early");
    bytes.resize(have + got);
  }
  bytes_left_ -= count;
  // libzip compares the checksum only when a read meets the end.
  if (char beyond = 0; bytes_left_ == 0 && zip_fread(file_.get(), &beyond, 1) != 0)
    damaged_archive("wrong checksum");
  return bytes;
}

std::string NpzArray::read_rows(std::size_t count) {
  return at(where_, [&] {
    if (!header_.fortran_order) return read(count * header_.row_bytes());
    if (next_row_ == 0) fortran_elements_ = read(bytes_left_);
    next_row_ += count;
    return rows_from_fortran_order(header_, fortran_elements_, next_row_ - count, count);
  });
}

Npz::Npz(const fs::path& file) : path_(file), archive_(nullptr, zip_discard) {
  int code = 0;
  archive_.reset(zip_open(file.c_str(), ZIP_RDONLY, &code));
  if (!archive_) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw InputError(fmt::format("{}: not a whole .npz file ({}); copy it again, or save it with numpy.savez",
                                 source(), reason));
  }
  const zip_int64_t entries = zip_get_num_entries(archive_.get(), 0);
  if (entries > max_arrays) {
    throw InputError(fmt::format("{}: {} arrays, and the limit is {}; stack the samples into one array",
                                 source(), entries, max_arrays));
  }
  for (zip_int64_t i = 0; i < entries; ++i) {
    const char* entry = zip_get_name(archive_.get(), i, 0);
    const std::string_view name = entry != nullptr ? entry : "";
    if (name.ends_with(extension)) names_.emplace_back(name.substr(0, name.size() - extension.size()));
  }
  if (names_.empty())
    throw InputError(source() + ": holds no arrays; save it with numpy.savez(file, x=x, y=y)");
}

bool Npz::has(const std::string& name) const {
  return std::ranges::find(names_, name) != names_.end();
}

NpzArray Npz::open(const std::string& name) const {
  return {archive_.get(), name, source(), fs::file_size(path_)};
}

}  // namespace cleanfold::datasets
