#pragma once

#include <string>
#include <vector>

#include "datasets/cache/edges.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold {

/// The rows of a table of nodes that have a label. In the others, every label cell is empty or marks a
/// missing value.
std::vector<int> labelled_nodes(const Table& nodes, const Roles& roles);

/// The edges of data.edges among the nodes with these `ids`, as read_edges() describes them. What is dropped
/// is noted, and an id that no node has is an error.
std::vector<Edge> read_edge_list(const Settings::Data& data, const std::vector<std::string>& ids,
                                 std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold
