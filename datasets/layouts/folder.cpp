#include "datasets/layouts/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "datasets/formats/dicom/series.hpp"
#include "datasets/formats/image.hpp"
#include "datasets/sources/volume_file.hpp"

namespace cleanfold::datasets {
namespace {

// Whether the file is the voxel data of a detached header, or the index of a DICOM export.
bool is_companion(const fs::path& file) {
  constexpr std::array<std::string_view, 5> endings{".raw", ".zraw", ".raw.gz", ".img.gz", "dicomdir"};
  const std::string name = lower(file.filename().string());
  const auto has_header = [&](const char* ending) {
    return fs::exists(fs::path(file).replace_extension(ending));
  };
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); }) ||
         (name.ends_with(".img") && (has_header(".hdr") || has_header(".HDR")));
}

// The extension is enough, so that a damaged sample is reported instead of silently skipped.
bool is_sample(const fs::path& file) {
  if (sample_ending(file.filename().string()) > 0) return true;
  if (!fs::is_regular_file(file)) return false;
  const MappedFile mapped(file);
  return is_image(mapped.bytes()) || is_volume(mapped.bytes());
}

bool is_series(const fs::path& folder) {
  return std::ranges::any_of(fs::directory_iterator(folder), [](const fs::path& file) {
    return !is_hidden(file) && !is_companion(file) && is_dicom_file(file);
  });
}

void collect(const fs::path& folder, const std::string& prefix, std::vector<fs::path> above,
             FolderContents& found) {
  const fs::path real = fs::canonical(folder);
  if (std::ranges::find(above, real) != above.end()) return;  // a symbolic link to an ancestor
  above.push_back(real);
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (is_hidden(entry.path())) continue;
    const std::string relative = prefix + entry.path().filename().string();
    std::error_code broken_link;
    if (!entry.is_directory(broken_link)) {
      if (!is_companion(entry.path()))
        (is_sample(entry.path()) ? found.samples : found.others).push_back(relative);
    } else if (!prefix.empty() && is_series(entry.path())) {  // a class's own folder holds single images
      found.samples.push_back(relative);
    } else {
      collect(entry.path(), relative + "/", above, found);
    }
  }
}

}  // namespace

bool is_hidden(const fs::path& path) {
  const std::string name = lower(path.filename().string());
  return name.starts_with('.') || name.starts_with("~$") || name == "__macosx" || name == "thumbs.db" ||
         name == "desktop.ini";
}

std::size_t sample_ending(std::string_view name) {
  const std::string small = lower(name);
  for (const std::string_view ending :
       {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".nii.gz", ".dcm", ".seg.nrrd", ".nrrd", ".nhdr",
        ".mha", ".mhd", ".npy", ".bmp", ".hdr", ".hdr.gz"}) {
    if (small.ends_with(ending)) return ending.size();
  }
  return 0;
}

bool ends_in_a_channel(std::string_view stem) {
  return stem.size() > channel_suffix &&
         stem.find_last_not_of("0123456789") == stem.size() - channel_suffix &&
         stem[stem.size() - channel_suffix] == '_';
}

std::vector<std::string> visible_names(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (!is_hidden(entry)) names.push_back(entry.filename().string());
  }
  std::ranges::sort(names);
  return names;
}

FolderContents find_samples(const fs::path& root, const std::string& below) {
  FolderContents found;
  collect(root / below, below, {}, found);
  std::ranges::sort(found.samples);
  return found;
}

void warn_of_left_out(const std::string& source, std::vector<std::string> files, std::string_view reason,
                      Problems& problems) {
  if (files.empty()) return;
  std::ranges::sort(files);
  problems.warn(fmt::format("{}: {} left out, {}: {}", source, count_of(files.size(), "file"), reason,
                            list_some(files, 4)));
}

void refuse_columns(const settings::Settings& settings, const std::string& source, Problems& problems) {
  for (const auto& [key, value] : {std::pair{"data.group", settings.data.group.column},
                                   {"data.id", settings.data.id},
                                   {"folds.column", settings.folds.column}}) {
    if (value.empty()) continue;
    problems.error(fmt::format(
        "{}: {} names a column, but a folder has none; remove it, or list the images "
        "in a CSV file with that column{}",
        source, key,
        std::string_view(key) == "data.group" ? ". data.group_pattern takes groups from the paths" : ""));
  }
}

}  // namespace cleanfold::datasets
