#include "datasets/formats/dicom/segmentation.hpp"

#include <fmt/format.h>

#include "base/problems.hpp"
#include "datasets/formats/dicom/file.hpp"

namespace cleanfold::datasets {
namespace {

constexpr double tolerance = 0.25;  // in voxels

[[noreturn]] void misplaced(std::string_view reason) {
  throw InputError(
      fmt::format("{}; check that it was drawn on this image, or export it from 3D Slicer as NIfTI", reason));
}

// The map from a frame's pixel indices to the image's voxel indices, rounded to integers.
Affine frame_to_image(const DicomFile& file, std::size_t index, const VolumeInfo& image) {
  VolumeInfo plane{.size = {1, file.info.size[1], file.info.size[2]},
                   .spacing = file.info.spacing,
                   .direction = file.info.direction};
  if (const auto& position = file.positions[index]) plane.place_at(*position);
  if (!plane.frame || !image.frame) {
    if (plane.size != image.size) misplaced("it or its image gives no position, and they differ in size");
    return {};
  }
  const Affine exact = plane.frame->then(image.frame->inverse());
  Affine whole = exact;
  for (Vector* way : {&whole.origin, &whole.steps[1], &whole.steps[2]}) {
    for (double& part : *way) part = std::round(part);
  }
  const auto last = [&](std::size_t axis) { return static_cast<double>(plane.size[axis] - 1); };
  const auto near = [](double a, double b) { return std::abs(a - b) <= tolerance; };
  const auto length = [](const Vector& way) { return std::hypot(way[0], way[1], way[2]); };
  if (length(whole.steps[1]) != 1 || length(whole.steps[2]) != 1)
    misplaced("its pixels have another size or direction than its image's voxels");
  for (const Vector& corner : {Vector{}, Vector{0, last(1), 0}, Vector{0, 0, last(2)}}) {
    const Vector at = whole(corner);
    const bool beyond = at[0] < 0 || at[0] >= static_cast<double>(image.size[0]);
    if (!beyond && !std::ranges::equal(exact(corner), at, near))
      misplaced(fmt::format("its frame {} lies between the voxels of its image", index + 1));
  }
  return whole;
}

std::optional<std::uint32_t> voxel_at(const Vector& at, const Extent& size) {
  double index = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<double>(size[axis]);
    if (!(at[axis] >= 0 && at[axis] < length)) return std::nullopt;
    index = index * length + at[axis];
  }
  return static_cast<std::uint32_t>(index);
}

}  // namespace

std::vector<std::vector<std::uint32_t>> voxels_of_dicom_segments(const fs::path& path,
                                                                 const VolumeInfo& image) {
  const std::optional<DicomFile> file = read_dicom_header(path);
  if (!file || file->info.channels != 1)
    throw InputError("damaged DICOM file: expected segments with grey pixels");
  const DicomFrames frames(*file);
  const std::vector<Segment>& segments = file->info.segments;
  const bool label_map = frames.attributes().text("SegmentationType") == "LABELMAP";
  const double least = frames.attributes().number("MaximumFractionalValue").value_or(1) / 2;
  const std::size_t width = file->info.size[2];
  std::vector<std::vector<std::uint32_t>> voxels(segments.size());
  std::vector<float> values(file->info.size[1] * width);
  bool is_empty = true;
  for (std::size_t index = 0; index < file->positions.size(); ++index) {
    const Affine to_image = frame_to_image(*file, index, image);
    const double own = frames.attributes().of_frame(index).number("ReferencedSegmentNumber").value_or(0);
    frames.read(index, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] < least) continue;
      is_empty = false;
      const auto segment = std::ranges::find(segments, label_map ? values[i] : own, &Segment::value);
      if (segment == segments.end())
        throw InputError("damaged DICOM file: a frame has a segment that is not described");
      const std::size_t row = i / width;
      if (const auto voxel =
              voxel_at(to_image({0, static_cast<double>(row), static_cast<double>(i % width)}), image.size))
        voxels[segment - segments.begin()].push_back(*voxel);
    }
  }
  if (!is_empty && std::ranges::all_of(voxels, &std::vector<std::uint32_t>::empty))
    misplaced("its segments lie outside its image");
  return voxels;
}

}  // namespace cleanfold::datasets
