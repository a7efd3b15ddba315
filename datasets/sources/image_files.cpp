#include "datasets/sources/image_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "datasets/formats/image.hpp"
#include "datasets/preprocess.hpp"
#include "datasets/problem_list.hpp"
#include "datasets/spelling.hpp"

namespace cleanfold {
namespace {

struct File {
  fs::path path;
  std::optional<ImageInfo> info;
  std::string failure;  // with no info: why the header cannot be read, or empty if there is no such file
};

File inspect(const fs::path& folder, std::string written) {
  std::error_code ignored;
  if (!fs::exists(folder / written, ignored)) std::ranges::replace(written, '\\', '/');
  File file{.path = folder / written};
  if (written.empty() || !fs::exists(file.path, ignored)) return file;
  try {
    if (!fs::is_regular_file(file.path)) throw InputError("expected an image, found a folder or a device");
    file.info = read_image_info(MappedFile(file.path).bytes());
  } catch (const std::runtime_error& error) {
    file.failure = error.what();
  }
  return file;
}

class ImageFiles final : public SampleSource {
 public:
  ImageFiles(FileList list, const Settings::Preprocess& preprocess)
      : list_(std::move(list)), files_(list_.paths.size()), fit_(fit_of(preprocess)) {
    parallel_for(files_.size(),
                 [&](std::size_t row) { files_[row] = inspect(list_.folder, list_.paths[row]); });
  }

  // Returns whether any file can be read.
  bool plan(const Settings::Preprocess& preprocess, std::vector<std::string>& notes, Problems& problems) {
    report_unreadable(problems);
    std::vector<ImageInfo> infos;
    for (const File& file : files_) {
      if (file.info) infos.push_back(*file.info);
    }
    if (infos.empty()) return false;
    const bool sized = !preprocess.size.empty() || have_one_size(problems);
    sound_ = sized && infos.size() == files_.size();
    layout_ = common_layout(infos, preprocess, notes);
    return true;
  }

  bool sound() const override { return sound_; }
  const SampleLayout& layout() const override { return layout_; }

  std::string fingerprint() const override {
    std::vector<std::string> hashes(files_.size());
    parallel_for(files_.size(), [&](std::size_t row) { hashes[row] = hash_file(files_[row].path); });
    Hasher hasher;
    hasher.add_field(fit_ == Fit::resize ? "resized files" : "cropped files");
    for (const std::string& hash : hashes) hasher.add(hash);
    return hasher.hex();
  }

  void decode(SampleSink& sink) const override {
    parallel_for(files_.size(), [&](std::size_t row) {
      if (!files_[row].info) return;
      try {
        const Image image = decode_image(read_file(files_[row].path));
        sink.put(row, sound_ ? preprocess_image(image, layout_, fit_) : "");
      } catch (const InputError& error) {
        sink.reject(row, cannot_read(row, error.what()));
      }
    });
  }

 private:
  std::string cannot_read(std::size_t row, std::string_view reason) const {
    return fmt::format("{}: cannot read {}: {}; replace the file or leave it out", list_.where(row),
                       in_quotes(list_.paths[row]), reason);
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
      if (files_[row].info) continue;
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
      if (!files_[row].info) continue;
      example.emplace(std::pair(files_[row].info->height, files_[row].info->width), row);
      heights.push_back(files_[row].info->height);
      widths.push_back(files_[row].info->width);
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
  Fit fit_;
  SampleLayout layout_;
  bool sound_ = false;
};

}  // namespace

std::unique_ptr<SampleSource> open_image_files(FileList files, const Settings::Preprocess& preprocess,
                                               std::vector<std::string>& notes, Problems& problems) {
  auto source = std::make_unique<ImageFiles>(std::move(files), preprocess);
  if (!source->plan(preprocess, notes, problems)) return nullptr;
  return source;
}

}  // namespace cleanfold
