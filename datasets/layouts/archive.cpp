#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "datasets/formats/npz.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/sources/arrays.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

// A view of an archive in which "labels" can also mean train_labels, val_labels and test_labels,
// concatenated.
class JoinedArrays {
 public:
  explicit JoinedArrays(const Npz& archive) : archive_(archive) {}

  Names parts(const std::string& name) const {
    if (archive_.has(name)) return {name};
    Names found;
    for (const std::string prefix : prefixes) {
      if (archive_.has(prefix + name)) found.push_back(prefix + name);
    }
    return found;
  }

  std::set<std::string> names() const {
    std::set<std::string> all(archive_.names().begin(), archive_.names().end());
    for (const std::string& name : archive_.names()) {
      for (const std::string prefix : prefixes) {
        if (name.starts_with(prefix)) all.insert(name.substr(prefix.size()));
      }
    }
    return all;
  }

  // The first of `choices` that the archive has.
  std::string choose(const Names& choices, std::string_view key) const {
    for (const std::string& name : choices) {
      if (!parts(name).empty()) return name;
    }
    throw InputError(fmt::format("{}: no array \"{}\"{}; set {} to one of {}", archive_.source(),
                                 fmt::join(choices, "\" or \""), did_you_mean(choices[0], archive_.names()),
                                 key, list_some(archive_.names(), 12)));
  }

  // The width of an array of shape [rows, width], else 1.
  std::size_t width(const std::string& name) const {
    const NpzArray array = archive_.open(parts(name).front());
    const std::vector<std::size_t>& shape = array.header().shape;
    if (shape.size() != 2 || shape[1] == 0) return 1;
    if (shape[1] <= max_label_columns) return shape[1];
    throw InputError(
        fmt::format("{}: expected at most {} labels or targets for each sample, found {}; check data.label",
                    array.where(), max_label_columns, shape[1]));
  }

  // The columns of an array that has `width` values for each sample. `part_rows` are the lengths of the
  // input's parts.
  std::vector<Names> columns(const std::string& name, std::size_t width,
                             const std::vector<std::size_t>& part_rows) const {
    const Names members = parts(name);
    std::size_t total = 0;
    for (const std::size_t rows : part_rows) total += rows;
    if (members.size() != 1 && members.size() != part_rows.size()) {
      throw InputError(fmt::format("{}: the input has {}, but {} has {} ({}); save the same parts of both",
                                   archive_.source(), count_of(part_rows.size(), "part"), in_quotes(name),
                                   members.size(), list_some(members)));
    }
    std::vector<Names> texts(width);
    for (std::size_t part = 0; part < members.size(); ++part) {
      NpzArray array = archive_.open(members[part]);
      const NpyHeader& header = array.header();
      const std::size_t rows = members.size() == 1 ? total : part_rows[part];
      if (header.rows() != rows || header.row_elements() != width) {
        throw InputError(fmt::format(
            "{}: expected {} for each sample, in shape [{}, {}], found {}; save it so{}", array.where(),
            width == 1 ? "one value" : count_of(width, "value"), rows, width, header.shape,
            header.rows() == rows && width == 1
                ? R"( (one-hot labels as their argmax), or set data.task to "multilabel" or "regression")"
                : ""));
      }
      const std::string bytes = array.read_rows(rows);
      for (std::size_t i = 0; i < rows * width; ++i) {
        texts[i % width].emplace_back(strip(header.type.text(&bytes[i * header.type.bytes])));
      }
    }
    return texts;
  }

 private:
  static constexpr std::array<const char*, 3> prefixes{"train_", "val_", "test_"};

  const Npz& archive_;
};

}  // namespace

Names archive_names(const fs::path& file) {
  const Npz archive(file);
  const std::set<std::string> names = JoinedArrays(archive).names();
  return {names.begin(), names.end()};
}

Listing list_archive(const settings::Settings& settings, Problems& problems) {
  const settings::Settings::Data& data = settings.data;
  const auto archive = std::make_shared<Npz>(data.path);
  const JoinedArrays arrays(*archive);
  const std::string input =
      arrays.choose(data.input.empty() ? Names{"x", "X", "images"} : Names{data.input}, "data.input");
  const bool default_label = data.label.names == settings::default_settings().data.label.names;
  Names labels;
  for (const std::string& name : data.label.names) {
    labels.push_back(
        arrays.choose(default_label ? Names{name, "y", "Y", "labels"} : Names{name}, "data.label"));
    if (labels.back() == input)
      throw InputError(archive->source() + ": data.label and data.input name the same array");
  }
  if (!data.ignore.empty())
    problems.warn(archive->source() + ": data.ignore is for CSV tables; it does nothing here");

  Listing listing;
  const Names parts = arrays.parts(input);
  if (parts.size() > 1)
    listing.notes.push_back(fmt::format("{} are joined in that order.", list_some(parts)));
  listing.source = open_arrays(archive, parts, settings.preprocess, listing.notes);
  std::vector<std::size_t> part_rows;
  for (const std::string& part : parts) part_rows.push_back(archive->open(part).header().rows());

  Names names;
  std::vector<Names> columns;
  for (const std::string& label : labels) {
    const std::size_t width = data.task->has_target_columns ? arrays.width(label) : 1;
    std::ranges::move(arrays.columns(label, width, part_rows), std::back_inserter(columns));
    for (std::size_t i = 0; i < width; ++i)
      names.push_back(width == 1 ? label : fmt::format("{}_{}", label, i));
  }
  const Names label_columns = names;
  const Names needed{data.group.column, data.id, settings.folds.column};
  for (const std::string& name : arrays.names()) {
    if (name == input || std::ranges::find(labels, name) != labels.end()) continue;
    try {
      columns.push_back(arrays.columns(name, 1, part_rows).front());
      names.push_back(name);
    } catch (const InputError&) {
      // Errors matter only for the arrays that the settings name. An archive may hold any other data.
      if (std::ranges::find(needed, name) != needed.end()) throw;
    }
  }

  const auto table = std::make_shared<Table>(archive->source(), names, "array");
  const std::size_t rows = std::reduce(part_rows.begin(), part_rows.end());
  Names cells(columns.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns.size(); ++column) cells[column] = columns[column][row];
    table->add_row(cells);
  }
  listing.table = table;
  listing.roles = find_roles(*table, label_columns, settings, problems);
  return listing;
}

}  // namespace cleanfold::datasets
