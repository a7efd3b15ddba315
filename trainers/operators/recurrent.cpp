#include "trainers/operators/recurrent.hpp"

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace cleanfold::trainers {
namespace {

// One layer's part of the hidden state, which for an LSTM is a list of two tensors.
c10::IValue state_of_layer(const c10::IValue& state, std::int64_t layer, std::int64_t layers) {
  if (state.isTensor()) return state.toTensor().chunk(layers).at(layer);
  std::vector<at::Tensor> parts;
  for (const at::Tensor& whole : state.toTensorVector()) parts.push_back(whole.chunk(layers).at(layer));
  return parts;
}

// All of these operators take the sequence first, and return it before the last hidden states.
void run_layer_by_layer(const c10::OperatorHandle& rnn, torch::jit::Stack* stack) {
  constexpr c10::DispatchKey libtorchs = c10::DispatchKey::CompositeImplicitAutograd;
  const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, rnn.schema().arguments().size());
  const auto index_of = [&](const char* name) {
    return rnn.schema().argumentIndexWithName(name).value_or(0);
  };
  const double dropout =
      arguments[index_of("train")].toBool() ? arguments[index_of("dropout")].toDouble() : 0;
  if (dropout == 0) {
    stack->insert(stack->end(), arguments.begin(), arguments.end());
    rnn.callBoxedForDispatchKey(libtorchs, *stack);
    return;
  }
  const std::int64_t layers = arguments[index_of("num_layers")].toInt();
  const std::vector<at::Tensor> weights = arguments[index_of("params")].toTensorVector();
  const std::int64_t per_layer = std::ssize(weights) / layers;
  at::Tensor sequence = arguments.front().toTensor();
  std::vector<std::vector<at::Tensor>> states(rnn.schema().returns().size() - 1);
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    torch::jit::Stack call = arguments;
    call.front() = layer == 0 ? sequence : at::dropout(sequence, dropout, /*train=*/true);
    call[index_of("hx")] = state_of_layer(arguments[index_of("hx")], layer, layers);
    call[index_of("params")] = at::TensorList(weights).slice(layer * per_layer, per_layer).vec();
    call[index_of("num_layers")] = 1;
    call[index_of("dropout")] = 0.0;
    rnn.callBoxedForDispatchKey(libtorchs, call);
    sequence = call.front().toTensor();
    for (std::size_t i = 0; i < states.size(); ++i) states[i].push_back(call[i + 1].toTensor());
  }
  stack->emplace_back(sequence);
  for (const std::vector<at::Tensor>& state : states) stack->emplace_back(at::cat(state));
}

}  // namespace

void separate_recurrent_dropout() {
  static const torch::Library registration = [] {
    torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradCUDA, __FILE__, __LINE__);
    for (const std::string name : {"rnn_tanh", "rnn_relu", "gru", "lstm"}) {
      for (const char* overload : {".input", ".data"})
        library.impl((name + overload).c_str(),
                     torch::CppFunction::makeFromBoxedFunction<&run_layer_by_layer>());
    }
    return library;
  }();
}

}  // namespace cleanfold::trainers
