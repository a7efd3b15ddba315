#pragma once

#include <map>
#include <memory>

#include "base/files.hpp"
#include "trainers/pt2/program.hpp"

namespace cleanfold::trainers::pt2 {

/// A network as a .pt2 file holds it. docs/exporting.md describes the file.
struct Package {
  /// The network in training, in evaluation, or in training with a frozen backbone. Modes that compute the
  /// same share their programs.
  struct Mode {
    std::shared_ptr<Program> forward;
    std::shared_ptr<Program> loss;  // null unless the network has its own
    std::vector<std::string> output_names;
  };
  struct State {
    std::string name;
    at::Tensor tensor;  // tied weights are one tensor under several names
    bool is_parameter = false;
  };
  /// How the network's constructor draws its weights.
  struct Initialization {
    Graph graph;
    std::vector<std::string> drawn;  // the tensor for each of the graph's outputs
    std::vector<std::string> kept;   // parameters with values that it took from elsewhere
  };

  /// Throws InputError with the reason alone.
  static Package read(const fs::path& file);

  std::vector<State> state;
  std::map<std::string, Mode> modes;  // "evaluation", and any of "training" and "frozen"
  std::vector<std::shared_ptr<Program>> programs;
  std::map<std::string, std::string> modules;  // the class of each layer, by its path
  std::optional<Initialization> initialization;

  bool is_checked = false;  // whether cleanfold's exporter wrote it. Only then are the next two known
  std::string backbone;
  std::optional<std::vector<std::string>> heads;
};

}  // namespace cleanfold::trainers::pt2
