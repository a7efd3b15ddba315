#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Entries = std::vector<const Json*>;
using Names = std::vector<std::string>;

constexpr std::size_t max_keys = 256;
constexpr std::size_t max_channels = 256;

std::string cell_of(const Json& value) {
  if (value.is_string()) return std::string(strip(value.get_ref<const std::string&>()));
  if (value.is_null()) return "";
  return value.is_array() && value.size() == 1 ? cell_of(value.front()) : json_line(value);
}

const Json& value_of(const Json& entry, const std::string& key) {
  static const Json missing;
  return entry.contains(key) ? entry.at(key) : missing;
}

// The files of an entry's channels; empty if the value is not one or more paths.
Names paths_of(const Json& value) {
  Names paths;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (!item.is_string()) return {};
    paths.push_back(cell_of(item));
  }
  return paths;
}

class DatalistReader {
 public:
  DatalistReader(const Description& description, const settings::Settings& settings, Problems& problems)
      : description_(description), settings_(settings), problems_(problems) {
    catalog_.kind = description.file.filename() == "dataset.json" ? "a Decathlon folder" : "a datalist";
    catalog_.listing.folder = description.file.parent_path();
  }

  Catalog read() {
    collect_entries();
    const Table keys(description_.source(), keys_, "key");
    const std::string& named = settings_.data.input;
    Problems unknown;
    const auto input = find_column(keys, named.empty() ? "image" : named, "data.input", unknown);
    unknown.throw_if_errors();

    Listing& listing = catalog_.listing;
    const Names parts = label_parts();
    listing.table = read_table(*input, parts);
    listing.roles =
        find_roles(*listing.table, parts.empty() ? settings_.data.label.names : parts, settings_, problems_);
    listing.roles.input = input;
    catalog_.has_masks =
        listing.roles.label && sample_ending(listing.table->cell(0, *listing.roles.label)) > 0;
    if (catalog_.has_masks || settings_.data.task->has_masks)
      read_mask_labels(description_, settings_, listing);
    adopt_folds();
    note_other_lists();
    return std::move(catalog_);
  }

 private:
  void collect_entries() {
    constexpr std::string_view expected =
        R"(a list of cases such as {"image": "a.nii.gz", "label": "b.nii.gz"})";
    const Json& training = description_["training"];
    if (!training.is_array() || training.empty())
      throw description_.unexpected("training", expected, training);
    std::set<std::string> seen;
    Names hidden;
    for (const Json& entry : training) {
      if (!entry.is_object()) throw description_.unexpected("training", expected, entry);
      // Scripts that list a folder also list the hidden files that an archiver left there.
      if (const Names image = paths_of(value_of(entry, "image"));
          image.size() == 1 && sample_ending(image[0]) > 0 && is_hidden(image[0])) {
        hidden.push_back(image[0]);
        continue;
      }
      entries_.push_back(&entry);
      for (const auto& item : entry.items()) {
        if (seen.insert(item.key()).second) keys_.push_back(item.key());
      }
      if (keys_.size() > max_keys) {
        throw InputError(
            fmt::format("{}: the cases have over {} different keys, which is the limit; save them "
                        "as a CSV file",
                        description_.source(), max_keys));
      }
    }
    if (keys_.empty()) throw description_.unexpected("training", expected, training);
    if (!hidden.empty()) {
      catalog_.listing.notes.push_back(fmt::format("{} lists hidden files, which are left out: {}.",
                                                   description_.source(), list_some(hidden, 3)));
    }
  }

  // nnU-Net v1 lists "a.nii.gz" for the files a_0000.nii.gz, a_0001.nii.gz and so on.
  static Names numbered_channels(const std::string& path, std::size_t count) {
    const std::size_t stem = path.size() - sample_ending(path);
    Names paths;
    for (std::size_t channel = 0; channel < count; ++channel)
      paths.push_back(fmt::format("{}_{:04}{}", path.substr(0, stem), channel, path.substr(stem)));
    return paths;
  }

  bool is_of_nnunet_v1(const Names& first) const {
    std::error_code ignored;
    const auto exists = [&](const std::string& path) {
      return fs::exists(catalog_.listing.folder / path, ignored);
    };
    return first.size() == 1 && !description_["modality"].empty() && !exists(first[0]) &&
           exists(numbered_channels(first[0], 1)[0]);
  }

  // If all labels are number lists of one length, each position is a regression target or a binary label.
  Names label_parts() const {
    const settings::Settings::Data& data = settings_.data;
    if (data.label.names.size() != 1 || !data.task->has_target_columns) return {};
    const std::string& key = data.label.names.front();
    const std::size_t width = value_of(*entries_.front(), key).size();
    const auto fits = [&](const Json& item) {
      return item.is_number() && (data.task->has_units || item == 0 || item == 1);
    };
    for (const Json* entry : entries_) {
      const Json& label = value_of(*entry, key);
      if (!label.is_array() || label.size() != width || !std::all_of(label.begin(), label.end(), fits))
        return {};
    }
    Names parts;
    for (std::size_t i = 0; i < width; ++i) parts.push_back(fmt::format("{}_{}", key, i));
    return parts;
  }

  std::shared_ptr<Table> read_table(std::size_t input, const Names& label_parts) {
    const Names first = paths_of(value_of(*entries_.front(), keys_[input]));
    const bool numbered = is_of_nnunet_v1(first);
    const std::size_t listed = std::max<std::size_t>(first.size(), 1);
    const std::size_t channels = numbered ? description_["modality"].size() : listed;
    if (channels > max_channels) {
      throw InputError(fmt::format("{}: a case has {} files as channels, and the limit is {}",
                                   description_.source(), channels, max_channels));
    }
    catalog_.more_channels.resize(channels - 1);

    Names columns = keys_;
    columns.insert(columns.end(), label_parts.begin(), label_parts.end());
    auto table = std::make_shared<Table>(description_.source(), columns, "key");
    ProblemList odd(problems_, description_.source(), "cases with other images");
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      const Json& images = value_of(*entries_[index], keys_[input]);
      Names paths = paths_of(images);
      if (paths.size() != listed) {
        odd.add(fmt::format("{}, row {}: expected {}, found {}; correct the case or remove it",
                            table->where(input), index,
                            listed == 1 ? "a path" : fmt::format("{} paths, as in the first case", listed),
                            describe_value(images)));
        continue;
      }
      if (numbered) paths = numbered_channels(paths[0], channels);
      Names cells;
      for (const std::string& key : keys_) cells.push_back(cell_of(value_of(*entries_[index], key)));
      cells[input] = paths[0];
      for (std::size_t i = 0; i < label_parts.size(); ++i)
        cells.push_back(cell_of(entries_[index]->at(settings_.data.label.names.front()).at(i)));
      table->add_row(cells);
      for (std::size_t i = 1; i < channels; ++i) catalog_.more_channels[i - 1].push_back(paths[i]);
    }
    // Stop here: skipping a case would make the row numbers in later messages wrong.
    if (!odd.empty())
      throw InputError(description_.source() + ": every case needs the same number of images");
    return table;
  }

  void adopt_folds() {
    const auto key = std::ranges::find(keys_, "fold");
    const settings::Settings::Folds& folds = settings_.folds;
    if (key == keys_.end() || !folds.column.empty()) return;
    Listing& listing = catalog_.listing;
    const std::size_t column = key - keys_.begin();
    const Names cells = listing.table->column(column).cells;
    const std::set<std::string> values(cells.begin(), cells.end());
    const bool other_count =
        folds.k != settings::default_settings().folds.k && std::cmp_not_equal(folds.k, values.size());
    const bool declined = other_count || !folds.file.empty() || folds.leave_one_group_out ||
                          folds.compatible != "none" || std::ranges::count(settings_.data.ignore, "fold") > 0;
    if (declined) {
      listing.notes.push_back(
          fmt::format("The \"fold\" keys of {} are not used, as the settings ask for other folds.",
                      description_.source()));
      return;
    }
    listing.roles.fold = column;
    listing.notes.push_back(fmt::format(
        R"(The folds are those of the "fold" keys in {}; data.ignore = ["fold"] has new ones drawn.)",
        description_.source()));
  }

  void note_other_lists() {
    for (const char* name : {"validation", "test", "testing"}) {
      if (const Json& list = description_[name]; list.is_array() && !list.empty()) {
        catalog_.listing.notes.push_back(
            fmt::format(R"(Only "training" is cross-validated, not the {} under "{}" in {}.)",
                        count_of(list.size(), "case"), name, description_.source()));
      }
    }
  }

  const Description& description_;
  const settings::Settings& settings_;
  Problems& problems_;
  Entries entries_;
  Names keys_;  // in the order that they first occur
  Catalog catalog_;
};

}  // namespace

Catalog read_datalist(const Description& description, const settings::Settings& settings,
                      Problems& problems) {
  return DatalistReader(description, settings, problems).read();
}

}  // namespace cleanfold::datasets
