#include "datasets/masks/mask_list.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.hpp"
#include "datasets/formats/palette.hpp"
#include "datasets/geometry/taps.hpp"
#include "datasets/masks/transparency.hpp"
#include "datasets/preprocess/orient.hpp"
#include "datasets/preprocess/volume.hpp"
#include "datasets/tables/problem_list.hpp"

namespace cleanfold::datasets {
namespace {

MaskValue mask_value_of(const float* values, std::size_t channels) {
  const MaskValue first = MaskValue::of_number(values[0]);
  if (channels == 1 || (values[1] == values[0] && values[2] == values[0])) return first;
  std::array<int, 3> parts{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = MaskValue::of_number(values[i]).number();
    if (parts[i] < 0 || parts[i] > 255)
      throw InputError(fmt::format("expected colours of 8 bits, found the value {}; save it so", parts[i]));
  }
  return MaskValue::of_colour(parts[0], parts[1], parts[2]);
}

void read_header(Mask& mask, const VolumeInfo& image, const settings::Settings::Preprocess& preprocess) {
  if (!mask.segments().empty() && mask.file.grid().kind == VolumeKind::dicom) mask.reference_grid = image;
  const VolumeInfo grid = mask.grid();
  if (!mask.absent && mask.file.grid().kind == VolumeKind::array) {
    const MappedFile file(mask.file.path);
    mask.jpeg = file.bytes().starts_with("\xff\xd8\xff");
    mask.palette = read_palette(file.bytes());
  }
  if (!mask.absent && grid.channels != 1 && (grid.channels != 3 || !grid.channels_last)) {
    throw InputError(fmt::format(
        "expected a number or a colour at each position of a mask, found {} channels; if it is one-hot, save "
        "its argmax",
        grid.channels));
  }
  mask.alignment = align(grid, image, "its image");
  mask.grids = grids_of(image, preprocess);
}

Volume decode_visible(const Mask& mask) {
  Volume volume = mask.file.decode(mask.grids.axes == 3);
  if (const auto alpha = mask.file.image ? decode_alpha(MappedFile(mask.file.path).bytes()) : std::nullopt)
    apply_transparency(volume, as_volume(*alpha).values);
  return volume;
}

}  // namespace

bool Mask::is_picture(bool palette_as_colours) const {
  return !absent && file.image && file.image->type == ElementType::uint8 &&
         (palette.empty() || palette_as_colours);
}

VolumeInfo Mask::grid() const {
  VolumeInfo info = reference_grid.value_or(file.grid());
  if (!segments().empty()) info.channels = 1;
  return info;
}

std::span<const Segment> Mask::segments() const {
  return !absent && file.volume ? file.volume->segments : std::span<const Segment>();
}

std::vector<MaskValue> Mask::mask_values() const {
  const Volume volume = decode_visible(*this);
  const std::size_t channels = volume.info.channels;
  std::vector<MaskValue> found(voxels_in(volume.info.size));
  const float* at = volume.values.data();
  for (std::size_t i = 0; i < found.size(); ++i, at += channels)
    found[i] =
        i > 0 && std::equal(at, at + channels, at - channels) ? found[i - 1] : mask_value_of(at, channels);
  return found;
}

std::vector<std::uint8_t> Mask::read(bool palette_as_colours,
                                     const std::function<std::uint8_t(MaskValue)>& classify) const {
  const bool by_index = !palette.empty() && !palette_as_colours;
  const Volume volume = by_index ? decode_indices(MappedFile(file.path).bytes()) : decode_visible(*this);
  const std::size_t channels = volume.info.channels;
  std::vector<std::uint8_t> classes(voxels_in(volume.info.size));
  const float* at = volume.values.data();
  for (std::size_t i = 0; i < classes.size(); ++i, at += channels) {
    const bool repeated = i > 0 && std::equal(at, at + channels, at - channels);
    classes[i] = repeated ? classes[i - 1] : classify(mask_value_of(at, channels));
  }
  return classes;
}

bool MaskList::is_valid() const {
  return std::ranges::all_of(masks, [](const Mask& mask) { return mask.file.readable(); });
}

std::size_t MaskList::most_values() const {
  std::size_t most = 0;
  for (const Mask& mask : masks) {
    if (!mask.file.readable()) continue;
    most = std::max(
        {most, mask.file.grid().values(), voxels_in(mask.grids.original), voxels_in(mask.grids.prepared)});
  }
  return most;
}

MaskList list_masks(const Listing& listing, const settings::Settings::Preprocess& preprocess,
                    Problems& problems, bool optional) {
  const SampleSource& samples = *listing.source;
  const std::size_t rank = samples.layout().shape.size();
  if (rank < 3 || (samples.is_valid() && !samples.grid_of(0))) {
    throw InputError(fmt::format(
        "{}: segmentation needs an image or scan and a mask for each sample, each in a file of its own; list "
        "them in a CSV file, and set data.input and data.label to the two columns",
        listing.table->source()));
  }
  const std::size_t column = listing.roles.label ? *listing.roles.label : listing.roles.input.value();
  MaskList list{{listing.table->source(), listing.folder, listing.table->column(column).cells,
                 [table = listing.table, column](std::size_t row) { return table->where(row, column); }}};
  list.masks.resize(list.files.paths.size());
  for (std::size_t row = 0; optional && row < list.masks.size(); ++row) {
    list.masks[row].absent = !listing.roles.label || list.files.paths[row].empty();
    if (list.masks[row].absent) list.files.paths[row] = listing.table->cell(row, listing.roles.input.value());
  }
  std::vector<ListedFile> files = inspect_files(list.files, rank == 4, problems);
  for (std::size_t row = 0; row < files.size(); ++row) list.masks[row].file = std::move(files[row]);
  std::vector<std::string> failures(list.masks.size());
  parallel_for(list.masks.size(), [&](std::size_t row) {
    Mask& mask = list.masks[row];
    const std::optional<VolumeInfo> image = samples.grid_of(row);
    try {
      if (image && mask.file.readable()) read_header(mask, *image, preprocess);
    } catch (const InputError& error) {
      failures[row] = error.what();
    }
    if (!image || !failures[row].empty()) mask.file = {};
  });
  ProblemList refused(problems, list.files.source, "masks that cannot be used");
  for (std::size_t row = 0; row < failures.size(); ++row) {
    if (!failures[row].empty()) refused.add(list.files.cannot_read(row, failures[row]));
  }
  return list;
}

MaskGrids grids_of(const VolumeInfo& image, const settings::Settings::Preprocess& preprocess) {
  const VolumeInfo upright = to_lps(image);
  MaskGrids grids{.axes = upright.axes, .original = upright.size};
  grids.stretched = grids.prepared = size_at_spacing(upright, preprocess.spacing);
  std::ranges::copy_backward(preprocess.size, grids.prepared.end());
  if (fit_of(preprocess) == Fit::resize) grids.stretched = grids.prepared;
  for (std::size_t axis = 0; axis < 3; ++axis)
    grids.offset[axis] = crop_pad_offset(grids.stretched[axis], grids.prepared[axis]);
  return grids;
}

}  // namespace cleanfold::datasets
