#pragma once

#include "trainers/pt2/archive.hpp"
#include "trainers/pt2/graph.hpp"

namespace cleanfold::trainers::pt2 {

/// Reads a graph of torch.export's JSON. Casts to `weight_type` and to fp32 become casts to the Context's
/// type. The class of each layer that a node belongs to is added to `modules`.
Graph read_graph(const Document& graph, at::ScalarType weight_type,
                 std::map<std::string, std::string>& modules);

}  // namespace cleanfold::trainers::pt2
