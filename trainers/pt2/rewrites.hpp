#pragma once

#include "trainers/pt2/graph.hpp"

namespace cleanfold::trainers::pt2 {

/// Export fixes `x.dtype` and `torch.finfo(x.dtype)` at fp32. This adapts the operators that would then
/// refuse their operands under autocast.
void allow_autocast(Graph& graph);

/// Whether the graph could compute something else on channels-last tensors: it reads raw strides, or it
/// writes through a view that would then be a copy.
bool depends_on_strides(const Graph& graph);

/// Hands convolutions, normalisation and pooling to trainers/operators, with the ReLU that follows them.
/// Their results are channels-last, so the graph must not depend on strides.
void use_own_kernels(Graph& graph);

}  // namespace cleanfold::trainers::pt2
