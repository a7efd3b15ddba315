#pragma once

#include <array>

#include "trainers/pt2/program.hpp"

// A frozen layer runs as in evaluation, while the rest of the network trains.
namespace cleanfold::trainers::pt2 {

/// Takes the name of a layer or of a tensor.
using IsFrozen = std::function<bool(const std::string&)>;

/// Whether each layer of `program` runs as in `evaluation` if it is frozen, and else as in `training`.
bool freezes_these_layers(const Program& program, const Program& training, const Program& evaluation,
                          const IsFrozen& is_frozen);

/// Gives the frozen layers of `training` the flags that they have in `evaluation`, as for BatchNorm and
/// dropout. Returns the first layer that runs other operators there, if any, and then changes nothing.
std::optional<std::string> freeze_layers(Program& training, const Program& evaluation,
                                         const IsFrozen& is_frozen);

/// The last cut before which two modes of a network compute the same from frozen tensors alone, for each
/// sample by itself and without random numbers.
std::optional<std::array<Program::Cut, 2>> find_frozen_body(const Program& one, const Program& other,
                                                            const IsFrozen& is_frozen);

}  // namespace cleanfold::trainers::pt2
