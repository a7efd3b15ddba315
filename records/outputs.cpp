#include "records/outputs.hpp"

#include <algorithm>
#include <array>

#include "base/hash.hpp"
#include "base/paths.hpp"

namespace cleanfold::records {
namespace {

constexpr std::array incident_files = {"incident.json", "step.safetensors", "before-rise.safetensors",
                                       "model.pt", "model.so"};

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

std::vector<fs::path> working_files(const FoldFiles& files) {
  std::vector<fs::path> found = {files.attempts, files.progress, files.metrics, files.log};
  for (const fs::path& file : list_folder(files.folder)) {
    if (file.filename().string().starts_with("log-member-") && file.extension() == ".txt")
      found.push_back(file);
  }
  return found;
}

void add_if_present(Manifest& manifest, const fs::path& file) {
  if (fs::is_regular_file(file)) manifest.add(file, hash_file(file));
}

}  // namespace

Manifest run_manifest(const fs::path& run) {
  return {run / ".run.manifest", Manifest::OnConflict::set_aside};
}

Manifest fold_manifest(const FoldFiles& files) {
  return {files.manifest, Manifest::OnConflict::set_aside};
}

std::optional<std::string> checksum_of_checkpoint(const fs::path& file) {
  constexpr std::size_t number_digits = 8;
  const std::string stem = file.stem();
  if (file.extension() != ".safetensors" || stem.find_first_not_of("0123456789") != number_digits ||
      stem[number_digits] != '-')
    return std::nullopt;
  std::string checksum = stem.substr(number_digits + 1);
  if (checksum.size() != 32 || checksum.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  return checksum;
}

std::vector<fs::path> entries_of(const FoldFiles& files) {
  std::vector<fs::path> entries = {files.result,   files.predictions, files.model,    files.masks,
                                   files.previews, files.checkpoints, files.incidents};
  std::ranges::copy(working_files(files), std::back_inserter(entries));
  entries.push_back(files.manifest);
  std::erase_if(entries, std::not_fn(is_present));
  return entries;
}

void clear_fold_outputs(const FoldFiles& files) {
  fs::remove(files.result);  // an earlier failure, which attempts.json also records
  Manifest manifest = fold_manifest(files);
  for (const fs::path& path : {files.predictions, files.model, files.masks, files.previews})
    manifest.clear(path);
}

void list_working_files(const FoldFiles& files) {
  Manifest manifest = fold_manifest(files);
  for (const fs::path& file : working_files(files)) add_if_present(manifest, file);
  for (const fs::path& file : list_folder(files.checkpoints)) {
    if (const auto checksum = checksum_of_checkpoint(file)) manifest.add(file, *checksum);
  }
  for (const fs::path& incident : list_folder(files.incidents)) {
    for (const char* name : incident_files) {
      if (!manifest.lists(incident / name)) add_if_present(manifest, incident / name);
    }
  }
}

void list_fold_outputs(const FoldFiles& files) {
  try {
    list_working_files(files);
    Manifest manifest = fold_manifest(files);
    for (const fs::path& file : {files.result, files.predictions, files.model, files.previews})
      add_if_present(manifest, file);
    for (const fs::path& mask : list_folder(files.masks)) add_if_present(manifest, mask);
  } catch (const std::system_error&) {
    return;  // an unlisted file is just never deleted, so do not fail the fold
  }
}

void remove_checkpoints(const FoldFiles& files) {
  for (const fs::path& file : list_folder(files.checkpoints)) {
    if (checksum_of_checkpoint(file)) fs::remove(file);
  }
}

}  // namespace cleanfold::records
