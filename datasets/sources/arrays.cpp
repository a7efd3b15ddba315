#include "datasets/sources/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/problems.hpp"
#include "datasets/decoding/cache_plan.hpp"
#include "datasets/formats/array.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/preprocess/volume.hpp"
#include "datasets/preprocess/volume_layout.hpp"
#include "datasets/tables/cell_number.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t block_bytes = 32 << 20;

ElementType element_type_for(const NpyType& type) {
  if (type.kind == 'f' || type.bytes > 2) return ElementType::float32;
  if (type.kind == 'i') return ElementType::int16;
  return type.bytes == 1 ? ElementType::uint8 : ElementType::uint16;
}

// The position of an element of a sample, as NumPy would index it.
std::vector<std::size_t> index_of(std::size_t row, std::size_t element, std::vector<std::size_t> shape) {
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    const std::size_t length = std::exchange(shape[axis], element % shape[axis]);
    element /= length;
  }
  shape[0] = row;
  return shape;
}

// One sample as elements of `type`. Throws InputError at the first value that is not finite.
std::string convert(const NpyHeader& header, std::size_t row, std::string_view raw, ElementType type) {
  if (type == ElementType::uint8) return std::string(raw);
  std::vector<float> values(header.row_elements());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = header.type.number(&raw[i * header.type.bytes]);
    if (!fits_float32(value)) {
      throw InputError(
          fmt::format("row {}: expected a finite number at {}, found {}{}; correct it or remove the "
                      "sample",
                      row, index_of(row, i, header.shape), value,
                      std::isfinite(value) ? ", which is beyond float32 (3.4e38)" : ""));
    }
    values[i] = static_cast<float>(value);
  }
  return to_elements(values, type);
}

ImageInfo image_info(const VolumeInfo& grid, const NpyType& type) {
  return {.channels = grid.channels,
          .height = grid.size[1],
          .width = grid.size[2],
          .type = element_type_for(type),
          .full_scale = type.kind == 'u' && type.bytes <= 2 ? grid.range.high : 1,
          .planar = !grid.channels_last};
}

void check_parts(const Npz& archive, const std::vector<std::string>& parts) {
  const NpyHeader first = archive.open(parts[0]).header();
  std::size_t rows = 0;
  for (const std::string& part : parts) {
    const NpzArray array = archive.open(part);
    const NpyHeader& header = array.header();
    if (!header.type.is_numeric() || header.shape.empty() || header.row_elements() == 0) {
      throw InputError(fmt::format("{}: expected numbers with a row for each sample, found {} of shape {}",
                                   array.where(), header.type.name(), header.shape));
    }
    if (header.type.name() != first.type.name() || !std::equal(header.shape.begin() + 1, header.shape.end(),
                                                               first.shape.begin() + 1, first.shape.end())) {
      throw InputError(fmt::format(
          "{}: {} of shape {} cannot be joined to \"{}\", {} of shape {}; save all parts "
          "alike",
          array.where(), header.type.name(), header.shape, parts[0], first.type.name(), first.shape));
    }
    if (header.row_elements() > max_pixels) {
      throw InputError(fmt::format("{}: a sample has {} values, and the limit is {}; shrink the samples",
                                   array.where(), header.row_elements(), max_pixels));
    }
    rows += header.rows();
  }
  if (rows == 0) throw InputError(fmt::format("{}: no samples; \"{}\" is empty", archive.source(), parts[0]));
}

class Arrays final : public SampleSource {
 public:
  Arrays(std::shared_ptr<const Npz> archive, std::vector<std::string> parts,
         const settings::Settings::Preprocess& preprocess, std::vector<std::string>& notes)
      : archive_(std::move(archive)), parts_(std::move(parts)), preprocess_(preprocess) {
    check_parts(*archive_, parts_);
    const NpzArray array = archive_->open(parts_[0]);
    const NpyHeader& header = array.header();
    if (header.shape.size() <= 2) {
      layout_ = {element_type_for(header.type), {static_cast<std::int64_t>(header.row_elements())}};
      return;
    }
    try {
      plan_grid(header, notes);
    } catch (const InputError& error) {
      throw InputError(array.where() + ": " + error.what());
    }
  }

  bool is_valid() const override { return true; }
  const SampleLayout& layout() const override { return layout_; }

  Extent stored_size(std::size_t) const override {
    if (image_) return {1, image_->height, image_->width};
    return volume_ ? volume_->size : Extent();
  }

  std::string fingerprint() const override {
    Hasher hasher;
    hasher.add_field("arrays " + fingerprint_of(preprocess_));
    for (const std::string& part : parts_) hasher.add_field(part);
    return hasher.add(hash_file(archive_->path())).hex();
  }

  // A deflated array can only be read in order, so one thread reads a block and then all threads convert it.
  void decode(SampleSink& sink) const override {
    std::size_t rows_before = 0;
    for (const std::string& part : parts_) {
      NpzArray array = archive_->open(part);
      const NpyHeader& header = array.header();
      const std::size_t size = header.row_bytes();
      const std::size_t block_rows = std::max<std::size_t>(1, block_bytes / size);
      for (std::size_t start = 0; start < header.rows(); start += block_rows) {
        const std::string block = array.read_rows(std::min(block_rows, header.rows() - start));
        parallel_for(block.size() / size, [&](std::size_t i) {
          const std::size_t row = start + i;
          if (!sink.wants(rows_before + row)) return;
          try {
            sink.put(rows_before + row, elements_of(header, row, {&block[i * size], size}));
          } catch (const InputError& error) {
            sink.reject(rows_before + row, array.where() + ", " + error.what());
          }
        });
      }
      rows_before += header.rows();
    }
  }

 private:
  void plan_grid(const NpyHeader& header, std::vector<std::string>& notes) {
    const auto shape = std::span(header.shape).subspan(1);
    VolumeInfo grid = guess_array_info(header.type, shape, preprocess_.size.size() == 3);
    notes.push_back(fmt::format("Samples of shape {} are read as {}.", shape, std::exchange(grid.note, "")));
    if (grid.axes == 3) {
      layout_ = common_volume_layout({{"a sample", grid}}, preprocess_, notes);
      volume_ = std::move(grid);
      return;
    }
    image_ = image_info(grid, header.type);
    if (preprocess_.channels && grid.channels != 1 && grid.channels != 3) {
      throw InputError(
          fmt::format("preprocess.channels converts between grey and RGB, but there are {} channels; remove "
                      "the setting to keep them all",
                      grid.channels));
    }
    layout_ = common_layout({*image_}, preprocess_, notes);
  }

  std::string elements_of(const NpyHeader& header, std::size_t row, std::string_view raw) const {
    const ElementType type = element_type_for(header.type);
    std::string elements = convert(header, row, raw, type);
    if (image_)
      return preprocess_image({*image_, std::move(elements)}, layout_, fit_of(preprocess_),
                              preprocess_.window);
    if (!volume_) return elements;
    Volume volume{*volume_, std::vector<float>(volume_->values())};
    to_floats(type, elements.data(), volume.values.size(), 1, volume.values.data());
    return preprocess_volume(std::move(volume), layout_, preprocess_);
  }

  std::shared_ptr<const Npz> archive_;
  std::vector<std::string> parts_;
  settings::Settings::Preprocess preprocess_;
  std::optional<ImageInfo> image_;  // neither this nor volume_ is set for features
  std::optional<VolumeInfo> volume_;
  SampleLayout layout_;
};

}  // namespace

std::unique_ptr<SampleSource> open_arrays(std::shared_ptr<const Npz> archive, std::vector<std::string> parts,
                                          const settings::Settings::Preprocess& preprocess,
                                          std::vector<std::string>& notes) {
  std::size_t rows = 0;
  for (const std::string& part : parts) rows += archive->open(part).header().rows();
  auto source = std::make_unique<Arrays>(std::move(archive), std::move(parts), preprocess, notes);
  note_cache_size(*source, rows, preprocess, notes);
  return source;
}

}  // namespace cleanfold::datasets
