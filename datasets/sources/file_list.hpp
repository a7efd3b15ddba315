#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/decoding/source.hpp"
#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {

/// Part of the fingerprint of everything that is decoded from files. Raise it when a reader gives different
/// values for the same file, so that old caches are not reused.
inline constexpr int readers_version = 3;

/// One file, or one folder of a DICOM series, for each sample.
struct FileList {
  std::string source;  // the table or folder that lists the files, for messages
  fs::path folder;
  std::vector<std::string> paths;  // as written: absolute or relative to `folder`, with either slash
  std::function<std::string(std::size_t row)> where;
  /// For each further channel, a path for each row. A row's files must lie on one grid.
  std::vector<std::vector<std::string>> more_channels;

  /// The error message for a row whose file exists but cannot be used.
  std::string cannot_read(std::size_t row, std::string_view reason) const;
};

/// What the header of a listed file says. It is an image or a volume, unless it cannot be read.
struct ListedFile {
  fs::path path;
  std::optional<ImageInfo> image;
  std::optional<VolumeInfo> volume;

  bool readable() const { return image || volume; }
  /// The grid of the image or the volume.
  VolumeInfo grid() const;
  Volume decode(bool three_axes) const;
  /// A hash of the contents of all files that the sample is read from.
  std::string fingerprint() const;
  /// A hash of the paths, sizes and modification times of those files.
  std::string stamp() const;
};

/// Reads the header of each of `list.paths`, and reports those that are missing or unreadable. `three_axes`
/// is as in guess_array_info().
std::vector<ListedFile> inspect_files(const FileList& list, bool three_axes, Problems& problems);

/// One hash of `start` and of hash_of(row) for each row. `hash_of` is called in parallel.
std::string hash_rows(std::string_view start, std::size_t rows,
                      const std::function<std::string(std::size_t row)>& hash_of);

/// Calls `elements_of` for each row that `sink` wants, and puts the result in `sink`. An InputError rejects
/// the row, and nullopt skips it. Runs on as many cores as have memory for samples of `most_values` values.
void decode_files(const FileList& list, std::size_t most_values, SampleSink& sink,
                  const std::function<std::optional<std::string>(std::size_t row)>& elements_of);

}  // namespace cleanfold::datasets
