#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/formats/dicom_series.hpp"
#include "datasets/formats/image.hpp"
#include "datasets/formats/volume_file.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/sources/sample_files.hpp"

namespace cleanfold {
namespace {

struct Contents {
  std::vector<std::string> samples;  // relative to data.path
  std::vector<std::string> others;
};

bool is_hidden(const fs::path& path) {
  const std::string name = lower(path.filename().string());
  return name.starts_with('.') || name == "__macosx" || name == "thumbs.db" || name == "desktop.ini";
}

bool ends_with_any(const fs::path& file, std::initializer_list<std::string_view> endings) {
  const std::string name = lower(file.filename().string());
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// The voxels of a detached header, or the index of a DICOM export.
bool is_companion(const fs::path& file) {
  return ends_with_any(file, {".raw", ".zraw", ".raw.gz", "dicomdir"});
}

// A file that is only named like a sample counts, so that it is reported instead of being left out.
bool is_sample(const fs::path& file) {
  if (ends_with_any(file, {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".nii.gz", ".dcm", ".nrrd",
                           ".nhdr", ".mha", ".mhd", ".npy"})) {
    return true;
  }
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
             Contents& found) {
  const fs::path real = fs::canonical(folder);
  if (std::ranges::find(above, real) != above.end()) return;  // a link back up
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

std::string class_of(const std::string& path) {
  const std::size_t slash = path.find('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

void warn_of_left_out(const std::string& source, std::vector<std::string> files, std::string_view reason,
                      Problems& problems) {
  if (files.empty()) return;
  std::ranges::sort(files);
  problems.warn(fmt::format("{}: {} left out, {}: {}", source, count_of(files.size(), "file"), reason,
                            list_some(files, 4)));
}

void check_class_names(const fs::path& root, const std::set<std::string>& classes, Problems& problems) {
  std::set<std::string> empty;
  for (const auto& entry : fs::directory_iterator(root)) {
    const std::string name = entry.path().filename().string();
    std::error_code broken_link;
    if (entry.is_directory(broken_link) && !is_hidden(name) && !classes.contains(name)) empty.insert(name);
  }
  if (!empty.empty()) {
    problems.warn(fmt::format("{}: folders with no image or scan are not classes: {}", display_path(root),
                              list_some({empty.begin(), empty.end()})));
  }
  const std::set<std::string> parts{"train", "training", "val", "valid", "validation", "test", "testing"};
  if (std::ranges::all_of(classes, [&](const auto& name) { return parts.contains(lower(name)); })) {
    problems.error(
        fmt::format("{}: expected a folder for each class, found the parts of a split ({}); set "
                    "data.path to one of them, or list all images in a CSV file",
                    display_path(root), list_some({classes.begin(), classes.end()})));
  }
}

void refuse_columns(const Settings& settings, const std::string& source, Problems& problems) {
  for (const auto& [key, value] : {std::pair{"data.group", settings.data.group.column},
                                   {"data.id", settings.data.id},
                                   {"folds.column", settings.folds.column}}) {
    if (value.empty()) continue;
    problems.error(
        fmt::format("{}: {} names a column, but class folders have none; remove it, or list the images "
                    "in a CSV file with that column",
                    source, key));
  }
}

}  // namespace

Listing list_class_folders(const Settings& settings, Problems& problems) {
  const fs::path& root = settings.data.path;
  const std::string source = display_path(root);
  Contents found;
  collect(root, "", {}, found);
  std::ranges::sort(found.samples);

  auto table = std::make_shared<Table>(source, std::vector<std::string>{"path", "label"});
  std::set<std::string> classes;
  std::vector<std::string> loose;
  for (const std::string& path : found.samples) {
    if (const std::string name = class_of(path); name.empty()) {
      loose.push_back(path);
    } else {
      table->add_row({path, name});
      classes.insert(name);
    }
  }
  if (classes.empty()) {
    throw InputError(
        fmt::format("{}: expected a folder of images or scans for each class, found none; sort "
                    "the images into folders, or set data.path to a CSV file that lists them",
                    source));
  }
  std::erase_if(found.others, [](const std::string& path) { return class_of(path).empty(); });
  warn_of_left_out(source, found.others, "as in no known format", problems);
  warn_of_left_out(source, loose, "as in no class folder", problems);
  check_class_names(root, classes, problems);
  refuse_columns(settings, source, problems);

  Listing listing{.table = table, .roles = {.input = 0, .label = 1}};
  listing.source = open_sample_files({.source = source,
                                      .folder = root,
                                      .paths = table->column(0).cells,
                                      .where = [table](std::size_t) { return table->source(); }},
                                     settings.preprocess, listing.notes, problems);
  return listing;
}

}  // namespace cleanfold
