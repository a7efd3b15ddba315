#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/sources/sample_files.hpp"

namespace cleanfold::datasets {
namespace {

std::string class_of(const std::string& path) {
  const std::size_t slash = path.find('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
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

}  // namespace

Listing list_class_folders(const settings::Settings& settings, Problems& problems) {
  const fs::path& root = settings.data.path;
  const std::string source = display_path(root);
  FolderContents found = find_samples(root);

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
  if (settings.data.task->has_masks) {
    throw InputError(fmt::format(
        "{}: for segmentation, expected the folders images and masks, or a dataset.json, found {}; rename "
        "them, or list the images and masks in a CSV file",
        source, list_some({classes.begin(), classes.end()})));
  }
  refuse_columns(settings, source, problems);

  Listing listing{.table = table, .roles = {.input = 0, .label = 1}, .folder = root};
  listing.source = open_sample_files({.source = source,
                                      .folder = root,
                                      .paths = table->column(0).cells,
                                      .where = [table](std::size_t) { return table->source(); }},
                                     settings, listing.notes, problems);
  return listing;
}

}  // namespace cleanfold::datasets
