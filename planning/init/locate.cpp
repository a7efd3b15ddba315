#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "datasets/formats/csv.hpp"
#include "datasets/layouts/folder.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t head_bytes = 4096;

Names files_in(const fs::path& folder, std::initializer_list<std::string_view> endings) {
  Names names = datasets::visible_names(folder);
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(endings, lower(fs::path(name).extension().string())) == 0 ||
           !fs::is_regular_file(folder / name);
  });
  return names;
}

// The source node ids in the first lines of an edge list. Empty if the file is not an edge list.
Names first_ends(const fs::path& file) {
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  try {
    Problems ignored;
    const std::string text = to_utf8(bytes, "");
    const datasets::Table head =
        datasets::parse_csv(std::string_view(text).substr(0, head_bytes), "", {}, ignored).table;
    const std::size_t whole_rows = head.rows() - (text.size() > head_bytes && head.rows() > 0 ? 1 : 0);
    Names ends;
    std::size_t columns = 0;
    for (std::size_t column = 0; column < head.names().size(); ++column) {
      if (!ColumnFacts{.name = head.names()[column]}.is_named("source target from to src dst")) continue;
      ++columns;
      for (std::size_t row = 0; row < whole_rows; ++row) ends.emplace_back(head.cell(row, column));
    }
    return columns == 2 && head.names().size() <= 5 ? ends : Names();
  } catch (const InputError&) {
    return {};
  }
}

// Among several files, prefers a usual name such as "metadata" or "train".
std::optional<fs::path> choose(const fs::path& folder, const Names& names) {
  if (names.empty()) return std::nullopt;
  if (names.size() == 1) return folder / names.front();
  for (const char* usual : {"metadata", "train", "labels", "nodes"}) {
    for (const std::string& name : names) {
      if (lower(fs::path(name).stem().string()) == usual) return folder / name;
    }
  }
  throw InputError(
      fmt::format("{} holds several files that could be the data: {}; name one, as in `cleanfold init {}`",
                  display_path(folder), list_some(names), display_path(folder / names.front())));
}

bool is_datalist(const fs::path& file) {
  return MappedFile(file).bytes().find("\"training\"") != std::string_view::npos;
}

}  // namespace

Located locate_data(const fs::path& given) {
  if (!fs::exists(given)) throw InputError(no_such_file(given, display_path(given)));
  const fs::path folder = fs::canonical(given);
  if (!fs::is_directory(folder) || fs::exists(folder / "dataset.json")) return {folder};

  Names tables = files_in(folder, {".csv", ".tsv"});
  std::erase_if(tables, [&](const std::string& name) { return !first_ends(folder / name).empty(); });
  if (tables.empty()) tables = files_in(folder, {".xlsx"});
  if (const auto table = choose(folder, tables)) return {folder, *table};
  Names lists = files_in(folder, {".json"});
  std::erase_if(lists, [&](const std::string& name) { return !is_datalist(folder / name); });
  if (const auto list = choose(folder, lists)) return {*list};
  if (const auto archive = choose(folder, files_in(folder, {".npz"}))) return {*archive};

  // Unpacked archives often add one folder level, and published splits keep the data in "train".
  Names inside = datasets::visible_names(folder);
  std::erase_if(inside, [&](const std::string& name) {
    return !fs::is_directory(folder / name) || fs::is_symlink(folder / name);
  });
  const auto is_one_class = [&](const std::string& name) {
    return std::ranges::any_of(datasets::visible_names(folder / name), datasets::sample_ending);
  };
  for (const std::string& name : inside) {
    if ((inside.size() == 1 || lower(name) == "train" || lower(name) == "training") && !is_one_class(name))
      return locate_data(folder / name);
  }
  return {folder};
}

std::optional<fs::path> edge_list_beside(const fs::path& table, const Names& ids) {
  const fs::path folder = table.parent_path();
  const std::set<std::string> known(ids.begin(), ids.end());
  Names lists = files_in(folder, {".csv", ".tsv"});
  std::erase_if(lists, [&](const std::string& name) {
    const Names ends = first_ends(folder / name);
    const std::size_t nodes =
        std::ranges::count_if(ends, [&](const std::string& end) { return known.contains(end); });
    return name == table.filename() || 2 * nodes <= ends.size();
  });
  return lists.size() == 1 ? std::optional(folder / lists.front()) : std::nullopt;
}

std::optional<fs::path> array_beside(const fs::path& table) {
  const Names arrays = files_in(table.parent_path(), {".npy"});
  return arrays.size() == 1 ? std::optional(table.parent_path() / arrays.front()) : std::nullopt;
}

}  // namespace cleanfold::planning
