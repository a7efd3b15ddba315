#include "datasets/features/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "datasets/formats/table_file.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;
using NodeRows = std::unordered_map<std::string_view, std::int64_t>;
using Ends = std::array<std::size_t, 2>;

std::optional<Ends> find_ends(const Table& table, Problems& problems) {
  Names folded;
  Names shown;
  for (const std::string& name : table.names()) {
    folded.push_back(normalize_name(name));
    shown.push_back(in_quotes(name));
  }
  const auto position = [&](const char* name) -> std::size_t {
    return std::ranges::find(folded, name) - folded.begin();
  };
  for (const auto& [from, to] :
       {std::pair("source", "target"), std::pair("from", "to"), std::pair("src", "dst")}) {
    if (std::ranges::count(folded, from) == 1 && std::ranges::count(folded, to) == 1)
      return Ends{position(from), position(to)};
  }
  problems.error(fmt::format(
      R"({}: expected one column "source" and one column "target", found {}; start the file with the line )"
      "source,target and put a comma between the ids",
      table.source(), list_some(shown, 6)));
  return std::nullopt;
}

std::string describe_unknown(const Table& table, std::size_t row, std::size_t column, const Names& ids) {
  const std::string_view cell = table.cell(row, column);
  return fmt::format(
      "{}: expected the id of a node, such as {}, found {}{}; correct it, add the node to data.path, or set "
      "data.id to the column of these ids",
      table.where(row, column), in_quotes(ids.front()), cell.empty() ? "an empty cell" : in_quotes(cell),
      cell.empty() ? "" : did_you_mean(cell, ids));
}

// One edge for each row whose ids are both known.
std::vector<Edge> find_nodes(const Table& table, Ends ends, const Names& ids, Problems& problems) {
  NodeRows row_of;
  for (std::int64_t row = 0; row < std::ssize(ids); ++row) row_of.emplace(ids[row], row);
  ProblemList unknown(problems, table.source(), "ids that no node has");
  std::vector<Edge> edges;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Edge edge{};
    for (std::size_t end = 0; end < 2; ++end) {
      const auto found = row_of.find(table.cell(row, ends[end]));
      edge[end] = found == row_of.end() ? -1 : found->second;
      if (edge[end] < 0) unknown.add([&] { return describe_unknown(table, row, ends[end], ids); });
    }
    std::ranges::sort(edge);
    if (edge[0] >= 0) edges.push_back(edge);
  }
  return edges;
}

void note_unused_columns(const Table& table, Ends ends, Names& notes) {
  Names unused;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string& name = table.names()[column];
    if (column != ends[0] && column != ends[1] && !name.empty()) unused.push_back(in_quotes(name));
  }
  if (unused.empty()) return;
  notes.push_back(
      fmt::format("All edges count alike: {} in {} is not used.", list_some(unused), table.source()));
}

void note_lone_nodes(const std::vector<Edge>& edges, std::size_t nodes, Names& notes) {
  std::vector<bool> joined(nodes);
  for (const auto& [from, to] : edges) joined[from] = joined[to] = true;
  const auto alone = static_cast<std::size_t>(std::count(joined.begin(), joined.end(), false));
  notes.push_back(fmt::format(
      "The graph has {} and {}{}.", count_of(nodes, "node"), count_of(edges.size(), "undirected edge"),
      alone == 0 ? "" : fmt::format("; no edge reaches {}", count_of(alone, "node"))));
}

}  // namespace

std::vector<int> labelled_nodes(const Table& nodes, const Roles& roles) {
  const std::vector<std::size_t> columns = roles.labels();
  std::vector<int> rows;
  for (std::size_t row = 0; row < nodes.rows(); ++row) {
    const auto blank = [&](std::size_t column) { return is_missing(nodes.cell(row, column)); };
    if (!std::ranges::all_of(columns, blank)) rows.push_back(static_cast<int>(row));
  }
  return rows;
}

std::vector<Edge> read_edge_list(const settings::Settings::Data& data, const Names& ids, Names& notes,
                                 Problems& problems) {
  const fs::path& file = data.edges;
  if (!fs::is_regular_file(file)) {
    problems.error("data.edges: " + no_such_file(file, display_path(file)));
    return {};
  }
  const auto [table, remarks] =
      read_table(file, {data.encoding, "", {"source", "target", "from", "to", "src", "dst"}}, problems);
  notes.insert(notes.end(), remarks.begin(), remarks.end());
  const auto ends = find_ends(table, problems);
  if (!ends) return {};
  note_unused_columns(table, *ends, notes);

  std::vector<Edge> edges = find_nodes(table, *ends, ids, problems);
  if (edges.size() < table.rows()) return {};
  const std::size_t loops = std::erase_if(edges, [](const Edge& edge) { return edge[0] == edge[1]; });
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  if (edges.empty()) {
    problems.error(table.source() +
                   ": expected edges between two nodes, found none; add some, or remove data.edges");
    return {};
  }
  note_lone_nodes(edges, ids.size(), notes);
  if (const std::size_t repeats = table.rows() - loops - edges.size(); loops + repeats > 0) {
    notes.push_back(fmt::format("Dropped from {}: {}, in either direction, and {} from a node to itself.",
                                table.source(), count_of(repeats, "repeated edge"), count_of(loops, "edge")));
  }
  return edges;
}

}  // namespace cleanfold::datasets
