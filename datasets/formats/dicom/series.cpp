#include "datasets/formats/dicom/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/dicom/file.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// Positions are rounded when they are written, by up to a few percent of a thin slice.
constexpr double gap_tolerance = 0.15;

struct Slice {
  std::size_t file;
  std::size_t frame;
  double height = 0;  // along the normal
};

struct Series {
  std::vector<DicomFile> files;
  std::vector<Slice> slices;
  VolumeInfo info;
};

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::string name_of(const DicomFile& file) {
  return in_quotes(file.path.filename().string());
}

// Runs `action`, and prefixes any InputError with the name of the file within the folder `path`.
auto within(const fs::path& path, const fs::path& file, const auto& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (file == path) throw;
    throw InputError(fmt::format("{}: {}", in_quotes(file.lexically_relative(path).string()), error.what()));
  }
}

std::vector<fs::path> dicom_files_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() && is_dicom_file(entry->path())) {
      paths.push_back(entry->path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<DicomFile> read_headers(const fs::path& path) {
  const bool folder = fs::is_directory(path);
  std::vector<DicomFile> files;
  for (const fs::path& file : folder ? dicom_files_in(path) : std::vector{path}) {
    auto header = within(path, file, [&] { return read_dicom_header(file); });
    if (header) files.push_back(std::move(*header));
  }
  // A segmentation is often kept with the series that it was drawn on.
  const auto is_mask = [](const DicomFile& file) { return !file.info.segments.empty(); };
  if (!std::ranges::all_of(files, is_mask)) std::erase_if(files, is_mask);
  if (files.size() > 1 && is_mask(files[0]))
    throw InputError("expected one DICOM segmentation, found several; name a file");
  if (!files.empty()) return files;
  throw InputError(folder ? "expected a DICOM series, found a folder with no DICOM image; name a file instead"
                          : "expected an image, found a DICOM file without pixels");
}

void check_one_series(const std::vector<DicomFile>& files) {
  std::map<std::string, std::vector<const DicomFile*>> members;
  for (const DicomFile& file : files) members[file.series].push_back(&file);
  if (members.size() == 1) return;
  std::vector<std::string> found;
  for (const auto& [uid, its] : members) {
    found.push_back(fmt::format("{} ({}, such as {})",
                                in_quotes(its[0]->description.empty() ? uid : its[0]->description),
                                count_of(its.size(), "file"), name_of(*its[0])));
  }
  throw InputError(fmt::format("expected one DICOM series, found {}: {}; give each a folder of its own",
                               members.size(), list_some(found, 4)));
}

void check_one_grid(const DicomFile& first, const DicomFile& other) {
  for (const std::size_t axis : {1, 2}) {
    const VolumeInfo& a = first.info;
    const VolumeInfo& b = other.info;
    const char* difference = a.size[axis] != b.size[axis]                                          ? "size"
                             : a.channels != b.channels                                            ? "colour"
                             : a.in_suv != b.in_suv                                                ? "units"
                             : std::abs(a.spacing[axis] - b.spacing[axis]) > a.spacing[axis] / 100 ? "spacing"
                             : dot(a.direction[axis], b.direction[axis]) < 0.999 ? "orientation"
                                                                                 : nullptr;
    if (difference == nullptr) continue;
    throw InputError(
        fmt::format("the slices {} and {} differ in {}; move scouts and other views out of the folder",
                    name_of(first), name_of(other), difference));
  }
}

// The mean distance between the sorted slices. Throws InputError if the distances are uneven.
double even_spacing(const Series& series) {
  const std::vector<Slice>& slices = series.slices;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < slices.size(); ++i) gaps.push_back(slices[i].height - slices[i - 1].height);
  const auto around = [&](std::size_t gap) {
    const auto name = [&](const Slice& slice) {
      const DicomFile& file = series.files[slice.file];
      return file.positions.size() == 1 ? name_of(file)
                                        : fmt::format("frame {} of {}", slice.frame + 1, name_of(file));
    };
    return name(slices[gap]) + " and " + name(slices[gap + 1]);
  };
  std::vector<double> sorted = gaps;
  std::ranges::sort(sorted);
  if (sorted[0] < 1e-4) {
    throw InputError(
        fmt::format("{} are at the same position, as in a time series; keep one copy, phase or echo in each "
                    "folder, or convert them with dcm2niix",
                    around(std::ranges::min_element(gaps) - gaps.begin())));
  }
  const double usual = sorted[(sorted.size() - 1) / 2];
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (std::abs(gaps[i] - usual) <= gap_tolerance * usual) continue;
    throw InputError(
        fmt::format("slices are missing or uneven: expected {:.4g} mm between {}, found {:.4g} mm; copy the "
                    "whole series, or resample it to NIfTI",
                    usual, around(i), gaps[i]));
  }
  return (slices.back().height - slices.front().height) / static_cast<double>(gaps.size());
}

void order_slices(Series& series) {
  for (Slice& slice : series.slices) {
    const DicomFile& file = series.files[slice.file];
    if (const auto& position = file.positions[slice.frame]) {
      slice.height = dot(*position, series.info.direction[0]);
    } else if (series.files.size() == 1) {
      return;  // keep the frames in their stored order
    } else {
      throw InputError(
          fmt::format("{} has no position, so the files cannot be stacked; if they are separate images, list "
                      "each in a CSV file",
                      name_of(file)));
    }
  }
  std::ranges::stable_sort(series.slices, {}, &Slice::height);
  if (!series.info.segments.empty()) {
    // Positions may repeat or have gaps: each segment has its own frames, and only where it is not empty.
    const auto repeated = std::ranges::unique(series.slices, {}, &Slice::height);
    series.slices.erase(repeated.begin(), repeated.end());
  } else if (series.slices.size() > 1) {
    series.info.spacing[0] = even_spacing(series);
  }
}

// The slice step comes from the positions, not from the normal, because gantry tilt shears the stack.
void place(Series& series) {
  const auto position = [&](const Slice& slice) { return series.files[slice.file].positions[slice.frame]; };
  const auto first = position(series.slices.front());
  const auto last = position(series.slices.back());
  if (!first) return;
  std::optional<Vector> step;
  if (last && series.slices.size() > 1) {
    step.emplace();
    for (std::size_t i = 0; i < 3; ++i)
      (*step)[i] = ((*last)[i] - (*first)[i]) / static_cast<double>(series.slices.size() - 1);
  }
  series.info.place_at(*first, step);
}

Series read_series(const fs::path& path) {
  Series series{.files = read_headers(path)};
  check_one_series(series.files);
  VolumeInfo& info = series.info = series.files[0].info;
  for (std::size_t index = 0; index < series.files.size(); ++index) {
    const DicomFile& file = series.files[index];
    check_one_grid(series.files[0], file);
    info.range = info.range.joined(file.info.range);
    for (std::size_t frame = 0; frame < file.positions.size(); ++frame)
      series.slices.push_back({index, frame});
  }
  order_slices(series);
  std::vector<bool> listed(series.files.size());
  for (const Slice& slice : series.slices) {
    if (!listed[slice.file]) info.files.push_back(series.files[slice.file].path);
    listed[slice.file] = true;
  }
  info.size[0] = series.slices.size();
  if (info.size[0] == 1) info.axes = 2;
  info.kind = VolumeKind::dicom;
  place(series);
  if (const auto& upright = series.files[0].upright; info.radiograph && (info.axes == 2 || !info.frame))
    info.turned = std::exchange(info.direction, upright) != upright;
  check_claimed_voxels(info, 1, max_voxels);
  return series;
}

}  // namespace

bool is_dicom_file(const fs::path& file) {
  if (lower(file.extension().string()) == ".dcm") return true;
  return fs::is_regular_file(file) && is_dicom(MappedFile(file).bytes());
}

VolumeInfo read_dicom_info(const fs::path& path) {
  return read_series(path).info;
}

Volume decode_dicom(const fs::path& path) {
  const Series series = read_series(path);
  if (series.info.segments.size() > 1)
    throw InputError("expected an image, found a DICOM segmentation; name it in data.label, as a mask");
  const std::size_t plane = series.info.values() / series.slices.size();
  Volume volume{series.info};
  std::size_t loaded = series.files.size();
  std::optional<DicomFrames> frames;
  for (const Slice& slice : series.slices) {
    const DicomFile& file = series.files[slice.file];
    within(path, file.path, [&] {
      if (std::exchange(loaded, slice.file) != slice.file) frames.emplace(file);
      if (volume.info.radiograph && !volume.brightness) volume.brightness = frames->brightness();
      volume.values.reserve(series.info.values());  // only after a slice has confirmed its header's size
      volume.values.resize(volume.values.size() + plane);
      frames->read(slice.frame, std::span(volume.values).last(plane));
    });
  }
  return volume;
}

}  // namespace cleanfold::datasets
