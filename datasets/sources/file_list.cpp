#include "datasets/sources/file_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <semaphore>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/permissions.hpp"
#include "datasets/sources/volume_file.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// The memory budget for decoding. It limits how many samples are decoded at once, but one is always allowed.
constexpr std::size_t decoding_bytes = std::size_t{4} << 30;

// Leaves `failure` empty if there is no such file.
ListedFile inspect(const fs::path& folder, std::string written, bool three_axes, std::string& failure) {
  std::error_code ignored;
  if (!fs::exists(folder / written, ignored)) std::ranges::replace(written, '\\', '/');
  ListedFile file{.path = folder / written};
  if (written.empty() || !fs::exists(file.path, ignored)) return file;
  try {
    if (fs::is_other(file.path)) throw InputError("expected a file or a folder, found a device or a pipe");
    file.volume = read_volume_info(file.path, three_axes);
    if (!file.volume) file.image = read_image_info(MappedFile(file.path).bytes());
    permissions::add_source(file.path);
    for (const fs::path& part : file.volume ? file.volume->files : std::vector<fs::path>())
      permissions::add_source(part);
  } catch (const std::runtime_error& error) {
    failure = error.what();
  }
  return file;
}

std::string missing(const FileList& list, std::string written, const fs::path& path) {
  if (written.empty()) return "expected a path, found an empty cell; fill it in or remove the row";
  std::ranges::replace(written, '\\', '/');
  std::error_code ignored;
  if (fs::is_directory(path.parent_path(), ignored)) return no_such_file(path, written);
  return fmt::format("no file {}: there is no folder {} (paths start from the folder of {})",
                     in_quotes(written), in_quotes(display_path(path.parent_path())), list.source);
}

}  // namespace

// A `reason` may include its own advice, after a semicolon.
std::string FileList::cannot_read(std::size_t row, std::string_view reason) const {
  return fmt::format("{}: cannot read {}: {}{}", where(row), in_quotes(paths[row]), reason,
                     reason.find("; ") == std::string_view::npos ? "; replace the file or leave it out" : "");
}

VolumeInfo ListedFile::grid() const {
  return volume ? *volume : as_volume(image.value());
}

Volume ListedFile::decode(bool three_axes) const {
  return volume ? decode_volume(path, three_axes) : as_volume(decode_image(read_file(path)));
}

std::string ListedFile::fingerprint() const {
  std::string hashes;
  for (const fs::path& part : volume ? volume->files : std::vector{path}) hashes += hash_file(part);
  return hashes;
}

std::string ListedFile::stamp() const {
  Hasher hasher;
  for (const fs::path& part : volume ? volume->files : std::vector{path}) {
    hasher.add_field(fmt::format("{} {} {}", part.string(), fs::file_size(part),
                                 fs::last_write_time(part).time_since_epoch().count()));
  }
  return hasher.hex();
}

std::vector<ListedFile> inspect_files(const FileList& list, bool three_axes, Problems& problems) {
  std::vector<ListedFile> files(list.paths.size());
  std::vector<std::string> failures(files.size());
  parallel_for(files.size(), [&](std::size_t row) {
    files[row] = inspect(list.folder, list.paths[row], three_axes, failures[row]);
  });
  ProblemList absent(problems, list.source, "missing files");
  ProblemList unreadable(problems, list.source, "files that cannot be read");
  for (std::size_t row = 0; row < files.size(); ++row) {
    if (files[row].readable()) continue;
    if (failures[row].empty()) {
      absent.add([&] { return list.where(row) + ": " + missing(list, list.paths[row], files[row].path); });
    } else {
      unreadable.add(list.cannot_read(row, failures[row]));
    }
  }
  return files;
}

std::string hash_rows(std::string_view start, std::size_t rows,
                      const std::function<std::string(std::size_t row)>& hash_of) {
  std::vector<std::string> hashes(rows);
  parallel_for(rows, [&](std::size_t row) { hashes[row] = hash_of(row); });
  Hasher hasher;
  hasher.add_field(start);
  for (const std::string& hash : hashes) hasher.add_field(hash);
  return hasher.hex();
}

void decode_files(const FileList& list, std::size_t most_values, SampleSink& sink,
                  const std::function<std::optional<std::string>(std::size_t row)>& elements_of) {
  // Each preprocessing step holds its input and its output in memory.
  const std::size_t bytes_each = 2 * sizeof(float) * std::max<std::size_t>(most_values, 1);
  std::counting_semaphore<> room(
      static_cast<std::ptrdiff_t>(std::max<std::size_t>(1, decoding_bytes / bytes_each)));
  parallel_for(list.paths.size(), [&](std::size_t row) {
    room.acquire();
    const std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> turn(
        &room, [](auto* taken) { taken->release(); });
    if (!sink.wants(row)) return;
    try {
      if (const auto elements = elements_of(row)) sink.put(row, *elements);
    } catch (const InputError& error) {
      sink.reject(row, list.cannot_read(row, error.what()));
    }
  });
}

}  // namespace cleanfold::datasets
