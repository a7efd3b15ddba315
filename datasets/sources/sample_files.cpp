#include "datasets/sources/sample_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <semaphore>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "datasets/formats/image.hpp"
#include "datasets/formats/volume_file.hpp"
#include "datasets/preprocess.hpp"
#include "datasets/problem_list.hpp"
#include "datasets/spelling.hpp"
#include "datasets/volumes/layout.hpp"
#include "datasets/volumes/orient.hpp"
#include "datasets/volumes/preprocess.hpp"

namespace cleanfold {
namespace {

// Volumes are decoded on as many cores as keep their values within this, and on one at least.
constexpr std::size_t decoding_bytes = std::size_t{4} << 30;

struct File {
  fs::path path;
  std::optional<ImageInfo> image;
  std::optional<VolumeInfo> volume;
  std::string failure;  // with neither: why the header cannot be read, or empty if there is no such file

  bool readable() const { return image || volume; }
};

File inspect(const fs::path& folder, std::string written, bool three_axes) {
  std::error_code ignored;
  if (!fs::exists(folder / written, ignored)) std::ranges::replace(written, '\\', '/');
  File file{.path = folder / written};
  if (written.empty() || !fs::exists(file.path, ignored)) return file;
  try {
    if (fs::is_other(file.path)) throw InputError("expected a file or a folder, found a device or a pipe");
    file.volume = read_volume_info(file.path, three_axes);
    if (!file.volume) file.image = read_image_info(MappedFile(file.path).bytes());
  } catch (const std::runtime_error& error) {
    file.failure = error.what();
  }
  return file;
}

class SampleFiles final : public SampleSource {
 public:
  SampleFiles(FileList list, const Settings::Preprocess& preprocess)
      : list_(std::move(list)), files_(list_.paths.size()), preprocess_(preprocess) {
    parallel_for(files_.size(), [&](std::size_t row) {
      files_[row] = inspect(list_.folder, list_.paths[row], three_axes());
    });
  }

  // Returns whether there is anything to decode.
  bool plan(std::vector<std::string>& notes, Problems& problems) {
    report_unreadable(problems);
    std::vector<ImageInfo> images;
    std::vector<NamedVolume> volumes;
    std::string an_image;
    for (std::size_t row = 0; row < files_.size(); ++row) {
      const File& file = files_[row];
      if (file.volume) volumes.push_back({in_quotes(list_.paths[row]), *file.volume});
      if (file.image) images.push_back(*file.image);
      if (file.image && images.size() == 1) an_image = in_quotes(list_.paths[row]);
    }
    if (images.empty() && volumes.empty()) return false;
    sound_ = std::ranges::all_of(files_, &File::readable);
    try {
      if (volumes.empty()) {
        layout_ = common_layout(images, preprocess_, notes);
        sound_ &= !preprocess_.size.empty() || have_one_size(problems);
      } else if (images.empty()) {
        layout_ = common_volume_layout(std::move(volumes), preprocess_, notes);
      } else {
        throw InputError(
            fmt::format("{} is an image, but {} is a scan or an array, whose values have other units; list "
                        "files of one kind",
                        an_image, volumes[0].name));
      }
      return true;
    } catch (const InputError& error) {
      problems.error(list_.source + ": " + error.what());
      return false;
    }
  }

  bool sound() const override { return sound_; }
  const SampleLayout& layout() const override { return layout_; }

  std::string fingerprint() const override {
    std::vector<std::string> hashes(files_.size());
    parallel_for(files_.size(), [&](std::size_t row) {
      const File& file = files_[row];
      for (const fs::path& part : file.volume ? file.volume->files : std::vector{file.path})
        hashes[row] += hash_file(part);
    });
    Hasher hasher;
    hasher.add_field("files " + fingerprint_of(preprocess_));
    for (const std::string& hash : hashes) hasher.add_field(hash);
    return hasher.hex();
  }

  void decode(SampleSink& sink) const override {
    std::counting_semaphore<> room(most_at_once());
    parallel_for(files_.size(), [&](std::size_t row) {
      if (!files_[row].readable()) return;
      room.acquire();
      const std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> turn(
          &room, [](auto* taken) { taken->release(); });
      try {
        sink.put(row, elements_of(files_[row]));
      } catch (const InputError& error) {
        sink.reject(row, cannot_read(row, error.what()));
      }
    });
  }

  std::vector<std::string> patients() const override {
    std::vector<std::string> ids;
    for (const File& file : files_) ids.push_back(file.volume ? file.volume->patient : "");
    return ids;
  }

 private:
  bool three_axes() const { return preprocess_.size.size() == 3; }

  std::ptrdiff_t most_at_once() const {
    std::size_t largest = layout_.elements();
    for (const File& file : files_) {
      if (file.volume) largest = std::max({largest, file.volume->values(), resampled_values(*file.volume)});
    }
    // Each step holds its input and its output.
    return static_cast<std::ptrdiff_t>(
        std::max<std::size_t>(1, decoding_bytes / (2 * sizeof(float) * largest)));
  }

  std::size_t resampled_values(const VolumeInfo& stored) const {
    VolumeInfo info = to_lps(stored);
    if (info.axes > 0) info.size = size_at_spacing(info, preprocess_.spacing);
    return info.values();
  }

  std::string elements_of(const File& file) const {
    if (file.volume) return preprocess_volume(decode_volume(file.path, three_axes()), layout_, preprocess_);
    const Image image = decode_image(read_file(file.path));
    return sound_ ? preprocess_image(image, layout_, fit_of(preprocess_), preprocess_.window) : "";
  }

  // A reason may bring advice of its own, after a semicolon.
  std::string cannot_read(std::size_t row, std::string_view reason) const {
    return fmt::format(
        "{}: cannot read {}: {}{}", list_.where(row), in_quotes(list_.paths[row]), reason,
        reason.find("; ") == std::string_view::npos ? "; replace the file or leave it out" : "");
  }

  std::string missing(std::size_t row) const {
    if (list_.paths[row].empty()) return "expected a path, found an empty cell; fill it in or remove the row";
    std::string written = list_.paths[row];
    std::ranges::replace(written, '\\', '/');
    std::error_code ignored;
    const fs::path parent = files_[row].path.parent_path();
    if (fs::is_directory(parent, ignored)) return no_such_file(files_[row].path, written);
    return fmt::format("no file {}: there is no folder {} (paths start from the folder of {})",
                       in_quotes(written), in_quotes(display_path(parent)), list_.source);
  }

  void report_unreadable(Problems& problems) const {
    ProblemList absent(problems, list_.source, "missing files");
    ProblemList unreadable(problems, list_.source, "files that cannot be read");
    for (std::size_t row = 0; row < files_.size(); ++row) {
      if (files_[row].readable()) continue;
      if (files_[row].failure.empty()) {
        absent.add([&] { return list_.where(row) + ": " + missing(row); });
      } else {
        unreadable.add(cannot_read(row, files_[row].failure));
      }
    }
  }

  bool have_one_size(Problems& problems) const {
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> example;
    std::vector<std::size_t> heights;
    std::vector<std::size_t> widths;
    for (std::size_t row = 0; row < files_.size(); ++row) {
      if (!files_[row].image) continue;
      example.emplace(std::pair(files_[row].image->height, files_[row].image->width), row);
      heights.push_back(files_[row].image->height);
      widths.push_back(files_[row].image->width);
    }
    if (example.size() == 1) return true;
    std::ranges::sort(heights);
    std::ranges::sort(widths);
    const auto describe = [&](const auto& entry) {
      return fmt::format("[{}, {}] ({})", entry.first.first, entry.first.second,
                         in_quotes(list_.paths[entry.second]));
    };
    problems.error(
        fmt::format("{}: the images have {} different sizes, from {} to {}; set a common one, such as "
                    "their median, preprocess.size = [{}, {}]",
                    list_.source, example.size(), describe(*example.begin()), describe(*example.rbegin()),
                    heights[heights.size() / 2], widths[widths.size() / 2]));
    return false;
  }

  FileList list_;
  std::vector<File> files_;
  Settings::Preprocess preprocess_;
  SampleLayout layout_;
  bool sound_ = false;
};

}  // namespace

std::unique_ptr<SampleSource> open_sample_files(FileList files, const Settings::Preprocess& preprocess,
                                                std::vector<std::string>& notes, Problems& problems) {
  auto source = std::make_unique<SampleFiles>(std::move(files), preprocess);
  if (!source->plan(notes, problems)) return nullptr;
  return source;
}

}  // namespace cleanfold
