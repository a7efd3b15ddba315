#include "datasets/sources/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/problems.hpp"
#include "datasets/formats/number.hpp"
#include "datasets/preprocess.hpp"

namespace cleanfold {
namespace {

constexpr std::size_t block_bytes = 32 << 20;
constexpr std::size_t most_channels = 4;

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

ImageInfo image_info(const NpzArray& array, std::vector<std::string>& notes) {
  const auto& shape = array.header().shape;
  const NpyType& type = array.header().type;
  ImageInfo info{.channels = 1, .height = shape[1], .width = shape[2], .type = element_type_for(type)};
  info.full_scale =
      type.kind == 'u' && type.bytes <= 2 ? std::ldexp(1, 8 * static_cast<int>(type.bytes)) - 1 : 1;
  std::string_view order = "grey images, [H, W]";
  if (shape.size() == 4 && shape[3] <= most_channels && (shape[1] > most_channels || shape[3] % 2 == 1)) {
    info.channels = shape[3];
    order = "images with channels last, [H, W, C]";
  } else if (shape.size() == 4 && shape[1] <= most_channels) {
    info.channels = shape[1];
    info.height = shape[2];
    info.width = shape[3];
    info.planar = true;
    order = "images with channels first, [C, H, W]";
  } else if (shape.size() > 3) {
    throw InputError(
        fmt::format("{}: expected features [N, F] or images [N, H, W], [N, H, W, C] or [N, C, H, W] "
                    "with up to {} channels, found {}; volumes cannot be read",
                    array.where(), most_channels, shape));
  }
  notes.push_back(
      fmt::format("Samples of shape {} are read as {}.", std::vector(shape.begin() + 1, shape.end()), order));
  return info;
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
         const Settings::Preprocess& preprocess, std::vector<std::string>& notes)
      : archive_(std::move(archive)), parts_(std::move(parts)), fit_(fit_of(preprocess)) {
    check_parts(*archive_, parts_);
    const NpzArray array = archive_->open(parts_[0]);
    const NpyHeader& header = array.header();
    if (header.shape.size() <= 2) {
      layout_ = {element_type_for(header.type), {static_cast<std::int64_t>(header.row_elements())}};
      return;
    }
    image_ = image_info(array, notes);
    if (preprocess.channels && image_->channels != 1 && image_->channels != 3) {
      throw InputError(
          fmt::format("{}: preprocess.channels converts between grey and RGB, but there are {} "
                      "channels; remove the setting to keep them all",
                      array.where(), image_->channels));
    }
    layout_ = common_layout({*image_}, preprocess, notes);
  }

  bool sound() const override { return true; }
  const SampleLayout& layout() const override { return layout_; }

  std::string fingerprint() const override {
    Hasher hasher;
    hasher.add_field(fit_ == Fit::resize ? "resized arrays" : "cropped arrays");
    for (const std::string& part : parts_) hasher.add_field(part);
    return hasher.add(hash_file(archive_->path())).hex();
  }

  // A deflated array can only be read from the start, so one thread reads a block and all convert it.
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
          try {
            std::string elements = convert(header, row, {&block[i * size], size}, layout_.type);
            if (image_) elements = preprocess_image({*image_, std::move(elements)}, layout_, fit_);
            sink.put(rows_before + row, elements);
          } catch (const InputError& error) {
            sink.reject(rows_before + row, array.where() + ", " + error.what());
          }
        });
      }
      rows_before += header.rows();
    }
  }

 private:
  std::shared_ptr<const Npz> archive_;
  std::vector<std::string> parts_;
  Fit fit_;
  std::optional<ImageInfo> image_;  // empty for features
  SampleLayout layout_;
};

}  // namespace

std::unique_ptr<SampleSource> open_arrays(std::shared_ptr<const Npz> archive, std::vector<std::string> parts,
                                          const Settings::Preprocess& preprocess,
                                          std::vector<std::string>& notes) {
  return std::make_unique<Arrays>(std::move(archive), std::move(parts), preprocess, notes);
}

}  // namespace cleanfold
