#include "datasets/sources/row_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/problems.hpp"
#include "datasets/decoding/cache_plan.hpp"
#include "datasets/formats/array.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/preprocess/volume.hpp"
#include "datasets/preprocess/volume_layout.hpp"
#include "datasets/sources/file_list.hpp"

namespace cleanfold::datasets {
namespace {

// A sample as a grid with channels first, for settings that change its shape.
VolumeInfo as_grid(std::span<const std::size_t> shape, const settings::Settings::Preprocess& preprocess) {
  VolumeInfo info{.axes = preprocess.size.empty() ? std::max<std::size_t>(shape.size() - 1, 2)
                                                  : preprocess.size.size()};
  if (info.axes > 3 || shape.size() < info.axes || shape.size() > info.axes + 1) {
    throw InputError(fmt::format(
        "preprocess.size and preprocess.channels expect samples of [C,] {}, found {}; change or remove them",
        info.axes == 2 ? "H, W" : "D, H, W", shape));
  }
  if (shape.size() > info.axes) info.channels = shape[0];
  std::ranges::copy_backward(shape.last(info.axes), info.size.end());
  return info;
}

class RowArray final : public SampleSource {
 public:
  RowArray(const settings::Settings& settings, const Table& table, std::vector<std::string>& notes)
      : name_(display_path(settings.data.array)),
        path_(settings.data.array),
        preprocess_(settings.preprocess),
        file_(settings.data.array),
        array_(read_npy(file_.bytes())) {
    const NpyHeader& header = array_.header;
    if (header.rows() != table.original_rows()) {
      throw InputError(fmt::format(
          "expected a first axis of {}, one for each row of {}, found shape {}; save both in the same order",
          table.original_rows(), table.source(), header.shape));
    }
    for (std::size_t row = 0; row < table.rows(); ++row) rows_.push_back(table.original_row(row));
    const auto shape = std::span(header.shape).subspan(1);
    if (shape.size() > CacheHeader().shape.size()) {
      throw InputError(fmt::format("a sample has {} axes, and the limit is {}; join some", shape.size(),
                                   CacheHeader().shape.size()));
    }
    const bool kept = preprocess_.size.empty() && !preprocess_.channels;
    if (shape.size() <= 1) {
      info_ = {.axes = 0, .channels = header.row_elements()};
    } else {
      const std::size_t channels = preprocess_.window.each.empty() ? 1 : shape[0];
      info_ = kept ? VolumeInfo{.axes = 2,
                                .channels = channels,
                                .size = {1, 1, header.row_elements() / std::max<std::size_t>(channels, 1)}}
                   : as_grid(shape, preprocess_);
    }
    info_.range = range_of(header.type);
    check_claimed_voxels(info_, 1, max_voxels);
    layout_ = grid_layout_ = common_volume_layout({{"a sample", info_}}, preprocess_, notes);
    if (kept && !shape.empty()) layout_.shape.assign(shape.begin(), shape.end());
  }

  bool is_valid() const override { return true; }
  const SampleLayout& layout() const override { return layout_; }

  Extent stored_size(std::size_t) const override {
    const auto shape = std::span(array_.header.shape).subspan(1);
    return shape.size() < 2 || shape.size() > 4 ? Extent() : as_grid(shape, preprocess_).size;
  }

  std::string fingerprint() const override {
    return Hasher().add_field("rows " + recipe()).add(file_.bytes()).hex();
  }

  std::string stamp() const override { return recipe() + ListedFile{path_}.stamp(); }

  void decode(SampleSink& sink) const override {
    const NpyHeader& header = array_.header;
    parallel_for(rows_.size(), [&](std::size_t sample) {
      if (!sink.wants(sample)) return;
      const std::size_t row = rows_[sample];
      const std::string elements =
          header.fortran_order
              ? rows_from_fortran_order(header, array_.elements, row, 1)
              : std::string(array_.elements.substr(row * header.row_bytes(), header.row_bytes()));
      try {
        sink.put(sample,
                 preprocess_volume(array_volume(info_, header.type, elements), grid_layout_, preprocess_));
      } catch (const InputError& error) {
        sink.reject(sample, fmt::format("{}, row {}: {}", name_, row, error.what()));
      }
    });
  }

 private:
  std::string recipe() const {
    return fingerprint_of(preprocess_) +
           (rows_.size() < array_.header.rows() ? fmt::format("{}", rows_) : "");
  }

  std::string name_;
  fs::path path_;
  settings::Settings::Preprocess preprocess_;
  MappedFile file_;
  NpyFile array_;
  std::vector<std::size_t> rows_;  // for each sample, its row in the array
  VolumeInfo info_;
  SampleLayout grid_layout_;  // a sample that keeps its shape is preprocessed as one long line
  SampleLayout layout_;
};

}  // namespace

std::unique_ptr<SampleSource> open_row_array(const settings::Settings& settings, const Table& table,
                                             std::vector<std::string>& notes) {
  const fs::path& path = settings.data.array;
  if (!fs::is_regular_file(path)) throw InputError("data.array: " + no_such_file(path, display_path(path)));
  try {
    auto source = std::make_unique<RowArray>(settings, table, notes);
    note_cache_size(*source, table.rows(), settings.preprocess, notes);
    return source;
  } catch (const InputError& error) {
    throw InputError(fmt::format("data.array: {}: {}", display_path(path), error.what()));
  }
}

}  // namespace cleanfold::datasets
