#include "datasets/sources/sample_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "datasets/decoding/cache_plan.hpp"
#include "datasets/preprocess/align.hpp"
#include "datasets/preprocess/display.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/preprocess/orient.hpp"
#include "datasets/preprocess/volume.hpp"
#include "datasets/preprocess/volume_layout.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// Channels are stacked after to_lps() without resampling, so to_lps() must put them on the same voxels.
void check_channel(const VolumeInfo& channel, const VolumeInfo& first, const std::string& first_name) {
  const Alignment found = align(channel, first, "the first channel, " + first_name);
  if (found.kind != Alignment::Kind::other_grid && to_lps(channel).size == to_lps(first).size &&
      found.to_other == lps_to_stored(channel)) {
    return;
  }
  throw InputError(fmt::format(
      "it lies on another grid than the first channel, {}; resample all channels of a case to one",
      first_name));
}

class SampleFiles final : public SampleSource {
 public:
  SampleFiles(FileList list, const settings::Settings& settings)
      : list_(std::move(list)),
        preprocess_(settings.preprocess),
        own_sizes_((settings.data.task->has_masks || preprocess_.allows_any_size) &&
                   preprocess_.size.empty()) {}

  // Returns whether there is anything to decode.
  bool plan(std::vector<std::string>& notes, Problems& problems) {
    files_ = inspect_files(list_, three_axes(), problems);
    for (std::vector<std::string>& paths : list_.more_channels) add_channel(std::move(paths), problems);
    if (double& white = preprocess_.picture_white; white == 0) {
      for (const ListedFile& file : files_)
        white = std::max(white, file.volume ? picture_white(*file.volume) : 0);
    }
    std::vector<ImageInfo> images;
    std::vector<NamedVolume> volumes;
    std::string an_image;
    for (std::size_t row = 0; row < files_.size(); ++row) {
      if (!readable(row)) continue;
      const ListedFile& file = files_[row];
      if (!file.image || !more_.empty()) {
        volumes.push_back({in_quotes(list_.paths[row]), stacked_info(row)});
        continue;
      }
      images.push_back(*file.image);
      if (images.size() == 1) an_image = in_quotes(list_.paths[row]);
    }
    if (images.empty() && volumes.empty()) return false;
    sound_ = images.size() + volumes.size() == files_.size();
    try {
      if (volumes.empty()) {
        layout_ = common_layout(images, preprocess_, notes);
        images_fit_ = own_sizes_ || !preprocess_.size.empty() || have_one_size(problems);
        sound_ &= images_fit_;
      } else if (images.empty()) {
        layout_ = common_volume_layout(std::move(volumes), preprocess_, notes, own_sizes_);
      } else {
        throw InputError(
            fmt::format("{} is an image, but {} is a scan or an array, whose values have other units; list "
                        "files of one kind",
                        an_image, volumes[0].name));
      }
      open_varying_axes();
      note_cache_size(*this, files_.size(), preprocess_, notes);
      return true;
    } catch (const InputError& error) {
      problems.error(list_.source + ": " + error.what());
      return false;
    }
  }

  bool is_valid() const override { return sound_; }
  const SampleLayout& layout() const override { return layout_; }

  std::vector<std::int64_t> shape_of(std::size_t row) const override {
    std::vector<std::int64_t> shape = layout_.shape;
    if (!own_sizes_ || !readable(row)) return shape;
    const Extent size = size_at_spacing(to_lps(files_[row].grid()), preprocess_.spacing);
    std::ranges::copy(std::span(size).last(shape.size() - 1), shape.begin() + 1);
    return shape;
  }

  std::optional<VolumeInfo> grid_of(std::size_t row) const override {
    return files_[row].readable() ? std::optional(files_[row].grid()) : std::nullopt;
  }

  Extent stored_size(std::size_t row) const override { return to_lps(files_[row].grid()).size; }

  std::string fingerprint() const override { return hash_of_all(&ListedFile::fingerprint); }
  std::string stamp() const override { return hash_of_all(&ListedFile::stamp); }

  void decode(SampleSink& sink) const override {
    decode_files(list_, most_values(), sink, [&](std::size_t row) {
      return readable(row) ? std::optional(elements_of(row)) : std::nullopt;
    });
  }

  std::vector<std::string> patients() const override {
    std::vector<std::string> ids;
    for (const ListedFile& file : files_) ids.push_back(file.volume ? file.volume->patient : "");
    return ids;
  }

 private:
  bool three_axes() const { return preprocess_.size.size() == 3; }

  bool readable(std::size_t row) const {
    return files_[row].readable() &&
           std::ranges::all_of(more_, [&](const auto& channel) { return channel[row].readable(); });
  }

  std::string hash_of_all(std::string (ListedFile::*hash_of)() const) const {
    return hash_rows(fmt::format("files {} {}", readers_version, fingerprint_of(preprocess_)), files_.size(),
                     [&](std::size_t row) {
                       std::string hashes = (files_[row].*hash_of)();
                       for (const auto& channel : more_) hashes += (channel[row].*hash_of)();
                       return hashes;
                     });
  }

  void add_channel(std::vector<std::string> paths, Problems& problems) {
    const FileList list{list_.source, list_.folder, std::move(paths), list_.where};
    std::vector<ListedFile>& channel = more_.emplace_back(inspect_files(list, three_axes(), problems));
    ProblemList misplaced(problems, list.source, "channels that do not lie on their first");
    for (std::size_t row = 0; row < files_.size(); ++row) {
      if (!readable(row)) continue;
      try {
        check_channel(channel[row].grid(), files_[row].grid(), in_quotes(list_.paths[row]));
      } catch (const InputError& error) {
        misplaced.add(list.cannot_read(row, error.what()));
        channel[row] = {};
      }
    }
  }

  VolumeInfo stacked_info(std::size_t row) const {
    VolumeInfo info = to_display_range(files_[row].grid(), preprocess_);
    for (const auto& channel : more_) {
      const VolumeInfo other = to_display_range(channel[row].grid(), preprocess_);
      info.channels += other.channels;
      info.range = info.range.joined(other.range);
    }
    return info;
  }

  void open_varying_axes() {
    for (std::size_t row = 0; own_sizes_ && row < files_.size(); ++row) {
      const std::vector<std::int64_t> shape = shape_of(row);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != layout_.shape[axis]) layout_.shape[axis] = 0;
      }
    }
  }

  std::size_t most_values() const {
    std::size_t largest = layout_.elements();
    for (std::size_t row = 0; row < files_.size(); ++row) {
      if (!readable(row)) continue;
      const VolumeInfo info = to_lps(stacked_info(row));
      const Extent resampled = info.axes > 0 ? size_at_spacing(info, preprocess_.spacing) : info.size;
      largest = std::max({largest, info.values(), info.channels * voxels_in(resampled)});
    }
    return largest;
  }

  std::string elements_of(std::size_t row) const {
    const SampleLayout layout{layout_.type, shape_of(row), layout_.full_scale};
    if (files_[row].image && more_.empty()) {
      const Image image = decode_image(read_file(files_[row].path));
      return images_fit_ ? preprocess_image(image, layout, fit_of(preprocess_), preprocess_.window) : "";
    }
    Volume volume = to_display_range(files_[row].decode(three_axes()), preprocess_);
    for (const auto& channel : more_) {
      volume = to_lps(std::move(volume));
      const Volume other = to_lps(decode_channel(channel[row]));
      volume.values.insert(volume.values.end(), other.values.begin(), other.values.end());
      volume.info.channels += other.info.channels;
    }
    return preprocess_volume(std::move(volume), layout, preprocess_);
  }

  Volume decode_channel(const ListedFile& file) const {
    try {
      return to_display_range(file.decode(three_axes()), preprocess_);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("its channel {}: {}", in_quotes(file.path.filename().string()), error.what()));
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
  settings::Settings::Preprocess preprocess_;
  bool own_sizes_;
  std::vector<ListedFile> files_;
  std::vector<std::vector<ListedFile>> more_;  // like FileList::more_channels
  SampleLayout layout_;
  bool images_fit_ = false;  // whether each readable image can be brought to the layout
  bool sound_ = false;
};

}  // namespace

std::unique_ptr<SampleSource> open_sample_files(FileList files, const settings::Settings& settings,
                                                std::vector<std::string>& notes, Problems& problems) {
  auto source = std::make_unique<SampleFiles>(std::move(files), settings);
  if (!source->plan(notes, problems)) return nullptr;
  return source;
}

}  // namespace cleanfold::datasets
