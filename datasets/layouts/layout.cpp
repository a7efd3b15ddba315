#include "datasets/layouts/layout.hpp"

#include <fmt/format.h>

#include "base/permissions.hpp"
#include "base/text.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/layouts/derived_groups.hpp"

namespace cleanfold::datasets {
namespace {

Listing list_by_layout(const settings::Settings& settings, Problems& problems) {
  const fs::path& path = settings.data.path;
  if (!fs::exists(path)) throw InputError("data.path: " + no_such_file(path, display_path(path)));
  for (const fs::path& source : {path, settings.data.array, settings.data.edges})
    permissions::add_source(source);
  const std::string extension = lower(path.extension().string());
  if (!settings.data.array.empty() &&
      (fs::is_directory(path) || extension == ".npz" || extension == ".json")) {
    throw InputError(
        fmt::format("data.array follows the rows of a CSV file, but data.path is {}; remove "
                    "data.array, or set data.path to the table of its labels",
                    display_path(path)));
  }
  if (auto catalog = read_catalog(settings, problems))
    return open_catalog(std::move(*catalog), settings, problems);
  if (fs::is_directory(path)) return list_class_folders(settings, problems);
  refuse_foreign_file(path);
  if (extension == ".npz") return list_archive(settings, problems);
  return list_spreadsheet(settings, problems);
}

}  // namespace

void refuse_foreign_file(const fs::path& path) {
  if (!fs::is_regular_file(path)) {
    throw InputError(fmt::format("data.path: {} is neither a file nor a folder", display_path(path)));
  }
  const std::string extension = lower(path.extension().string());
  if (extension == ".npy") {
    throw InputError(
        fmt::format("{}: an .npy file has no labels; set data.array to it, and data.path to a CSV "
                    "file with a row for each sample",
                    display_path(path)));
  }
  for (const char* foreign : {".xls", ".ods", ".parquet", ".zip", ".tar", ".gz"}) {
    if (extension != foreign) continue;
    throw InputError(
        fmt::format("{}: expected a CSV or .xlsx file, a folder, a datalist or an .npz file, found a {} "
                    "file; save or unpack it as one of those",
                    display_path(path), extension));
  }
}

Listing list_samples(const settings::Settings& settings, Problems& problems) {
  settings::Settings of_columns = settings;
  if (settings.data.group.column == dicom_patient_group) of_columns.data.group = {};
  Listing listing = list_by_layout(of_columns, problems);
  derive_groups(listing, settings, problems);
  return listing;
}

std::vector<fs::path> files_named(const Listing& listing, const settings::Settings& settings) {
  std::vector<fs::path> files{settings.data.path};
  for (const auto column :
       {listing.roles.input, settings.data.task->has_masks ? listing.roles.label : std::nullopt}) {
    for (std::size_t row = 0; column && row < listing.table->rows(); ++row) {
      if (const std::string_view cell = listing.table->cell(row, *column); !cell.empty())
        files.push_back(listing.folder / cell);
    }
  }
  return files;
}

}  // namespace cleanfold::datasets
