#pragma once

#include <string>
#include <vector>

#include "datasets/cache/edges.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold::datasets {

/// The rows of a node table that have a label. In the other rows, every label cell is empty or marks a
/// missing value.
std::vector<int> labelled_nodes(const Table& nodes, const Roles& roles);

/// Reads data.edges for the nodes with these `ids`, in the form that read_edges() describes. Dropped edges go
/// to `notes`. An id that no node has is an error.
std::vector<Edge> read_edge_list(const settings::Settings::Data& data, const std::vector<std::string>& ids,
                                 std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold::datasets
