#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "datasets/formats/dicom/series.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/sources/sample_files.hpp"
#include "datasets/tables/class_names.hpp"
#include "datasets/tables/labels.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"
#include "datasets/unseen/listing.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

struct Case {
  std::string id;
  Names channels;
  std::string label;
};

std::string stem_of(const std::string& path) {
  return path.substr(0, path.size() - sample_ending(path));
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.find('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

bool is_slice(const fs::path& file) {
  try {
    return fs::is_regular_file(file) && is_dicom_file(file) && read_dicom_info(file).axes == 2;
  } catch (const InputError&) {
    return false;  // the error is reported when the file is opened as a sample
  }
}

// For a run on volumes, replaces the DICOM slices of a folder by that folder. `root` itself becomes "".
void join_slices(const fs::path& root, Names& paths) {
  std::map<std::string, bool> is_series;
  for (std::string& path : paths) {
    const std::string folder = fs::path(path).parent_path().string();
    const auto [entry, is_new] = is_series.try_emplace(folder);
    if (is_new) entry->second = is_slice(root / path);
    if (entry->second && fs::is_regular_file(root / path)) path = folder;
  }
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
}

std::vector<Case> cases_of(const Names& paths, std::size_t files, const std::string& source,
                           Problems& problems) {
  const bool numbered = files > 1 || std::ranges::all_of(paths, [](const auto& path) {
                          return stem_of(path).ends_with("_0000");
                        });
  std::vector<Case> cases;
  std::map<std::string, std::size_t> index_of;
  for (const std::string& path : paths) {
    const std::string stem = stem_of(path);
    const std::string id =
        numbered && ends_in_a_channel(stem) ? stem.substr(0, stem.size() - channel_suffix) : path;
    const auto [entry, is_new] = index_of.emplace(id, cases.size());
    if (is_new) cases.push_back({id});
    cases[entry->second].channels.push_back(path);
  }
  // A file may also hold all the channels.
  if (cases.size() == paths.size() && std::ranges::equal(cases, paths, {}, &Case::id)) return cases;
  ProblemList incomplete(problems, source, "cases with other channels");
  std::erase_if(cases, [&](const Case& one) {
    if (one.channels.size() == files) return false;
    incomplete.add(
        fmt::format("{}: case {}: expected {}, CASE_0000 to CASE_{:04}, found {}; give the folder with a "
                    "file for each channel",
                    source, in_quotes(one.id), count_of(files, "file"), files - 1, list_some(one.channels)));
    return true;
  });
  return cases;
}

void label_by_folder(std::vector<Case>& cases, const Names& classes, const std::string& source,
                     Names& notes) {
  for (Case& one : cases) one.label = folder_of(one.channels[0]);
  if (std::ranges::any_of(cases, [&](const Case& one) { return class_named(classes, one.label) >= 0; }))
    return;
  if (std::ranges::any_of(cases, [](const Case& one) { return !one.label.empty(); })) {
    notes.push_back(fmt::format("No folder in {} is named like a class ({}), so the samples have no labels.",
                                source, list_some(classes)));
  }
  for (Case& one : cases) one.label.clear();
}

void find_masks(std::vector<Case>& cases, const fs::path& images) {
  const std::string name = images.filename().string();
  const std::string masks = name.starts_with("imagesT") ? "labels" + name.substr(name.find('T')) : "";
  if (masks.empty() || !fs::is_directory(images.parent_path() / masks)) return;
  std::map<std::string, std::string> by_stem;
  for (const std::string& file : visible_names(images.parent_path() / masks)) {
    if (sample_ending(file) > 0) by_stem[stem_of(file)] = (images.parent_path() / masks / file).string();
  }
  for (Case& one : cases) one.label = by_stem[stem_of(one.id)];
}

}  // namespace

Listing list_loose_files(const settings::Settings& settings, const TrainingContext& training,
                         Problems& problems) {
  const fs::path& path = settings.data.path;
  const std::string source = display_path(path);
  Names paths{""};
  if (fs::is_directory(path)) {
    const FolderContents found = find_samples(path);
    paths = found.samples;
    if (paths.empty())
      throw InputError(source +
                       ": expected images or scans, found none; give a folder of them, or a CSV file");
    warn_of_left_out(source, found.others, "as in no known format", problems);
    if (training.inputs.shape.size() == 4) join_slices(path, paths);
  }
  Listing listing{.roles = {.input = 0, .label = 1}, .folder = path};
  if (paths == Names{""}) {
    paths = {path.filename().string()};
    listing.folder = path.parent_path();
  }
  std::ranges::replace(paths, "", ".");
  std::vector<Case> cases = cases_of(paths, training.inputs.files_per_sample, source, problems);
  if (cases.empty()) throw InputError(source + ": found no complete case");
  if (settings.data.task->has_masks) find_masks(cases, listing.folder);
  if (!training.samples.labels.empty())
    label_by_folder(cases, training.samples.classes, source, listing.notes);

  const auto table = std::make_shared<Table>(
      source, Names{"files", settings.data.task->has_masks ? "masks" : "folders", "cases"}, "list of");
  FileList files{
      .source = source, .folder = listing.folder, .where = [table](std::size_t) { return table->source(); }};
  files.more_channels.resize(cases.front().channels.size() - 1);
  for (const Case& one : cases) {
    table->add_row({one.channels[0], one.label, one.id});
    files.paths.push_back(one.channels[0]);
    for (std::size_t i = 1; i < one.channels.size(); ++i)
      files.more_channels[i - 1].push_back(one.channels[i]);
  }
  listing.table = table;
  if (!std::ranges::equal(cases, files.paths, {}, &Case::id)) listing.roles.id = 2;
  listing.source = open_sample_files(std::move(files), settings, listing.notes, problems);
  return listing;
}

}  // namespace cleanfold::datasets
