#pragma once

// Makes a torch::nn::Module a model.file for cleanfold:
//
//   struct Net : torch::nn::Module {
//     explicit Net(const cleanfold::plugin::Shape& shape);
//     at::Tensor forward(at::Tensor x);                      // for a graph: forward(x, edge_index)
//     at::Tensor loss(at::Tensor output, at::Tensor target); // optional: a scalar mean
//   };
//   CLEANFOLD_PLUGIN(Net)
//
// The module is constructed on the CPU, with LibTorch's generator seeded for the fold. Any state that it
// keeps between two calls must be in registered parameters and buffers.

#include <ATen/core/Tensor.h>
#include <torch/version.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace cleanfold::plugin {

struct Shape {
  std::vector<std::int64_t> input;  // of one sample or patch: [features], or channels first
  std::int64_t outputs = 0;         // the number of classes, labels or targets
};

/// The binary interface between cleanfold and a network. The layouts of NetworkV1 and Shape never change; a
/// new version gets a new name.
struct NetworkV1 {
  std::vector<std::pair<std::string, at::Tensor>> parameters, buffers;
  /// The second argument is undefined unless the data is a graph.
  std::function<at::Tensor(const at::Tensor&, const at::Tensor&)> forward;
  /// Empty if the network has no loss of its own.
  std::function<at::Tensor(const at::Tensor&, const at::Tensor&)> loss;
  /// Takes a predicate that says, for a submodule's name, whether that submodule is in training mode.
  std::function<void(const std::function<bool(const std::string&)>&)> set_training;
};

template <class Net>
NetworkV1 wrap(const Shape& shape) {
  const auto net = std::make_shared<Net>(shape);
  NetworkV1 network;
  for (const auto& item : net->named_parameters()) network.parameters.emplace_back(item.key(), item.value());
  for (const auto& item : net->named_buffers()) network.buffers.emplace_back(item.key(), item.value());
  network.forward = [net](const at::Tensor& x, const at::Tensor& edges) {
    if constexpr (requires { net->forward(x, edges); }) {
      return net->forward(x, edges);
    } else {
      return net->forward(x);
    }
  };
  if constexpr (requires(at::Tensor t) { net->loss(t, t); }) {
    network.loss = [net](const at::Tensor& output, const at::Tensor& target) {
      return net->loss(output, target);
    };
  }
  network.set_training = [net](const std::function<bool(const std::string&)>& trains) {
    for (const auto& item : net->named_modules()) item.value()->train(trains(item.key()));  // parents first
  };
  return network;
}

}  // namespace cleanfold::plugin

#define CLEANFOLD_PLUGIN(Net)                                                              \
  extern "C" [[gnu::visibility("default")]] const char* cleanfold_plugin_torch_version() { \
    return TORCH_VERSION;                                                                  \
  }                                                                                        \
  extern "C" [[gnu::visibility("default")]] void cleanfold_plugin_v1(                      \
      const ::cleanfold::plugin::Shape& shape, ::cleanfold::plugin::NetworkV1& network) {  \
    network = ::cleanfold::plugin::wrap<Net>(shape);                                       \
  }
