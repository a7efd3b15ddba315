#include "trainers/pt2/program.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

void check_given(const Program::Input& input, const at::Tensor& given) {
  const auto fits = [](std::int64_t expected, std::int64_t found) {
    return expected < 0 || expected == found;
  };
  if (std::ranges::equal(input.sizes, given.sizes(), fits) &&
      input.is_floating_point == given.is_floating_point())
    return;
  std::vector<std::string> sizes;
  for (const std::int64_t size : input.sizes) sizes.push_back(size < 0 ? "any" : std::to_string(size));
  const auto kind = [](bool is_real) { return is_real ? "floats" : "whole numbers"; };
  throw InputError(fmt::format(
      "it was exported for {} of [{}], and is given {} of {}; export it with such an example",
      kind(input.is_floating_point), fmt::join(sizes, ", "), kind(given.is_floating_point()), given.sizes()));
}

}  // namespace

std::size_t Program::given_count() const {
  return std::ranges::count(inputs, Input::Kind::given, &Input::kind);
}

Stack Program::frame_for(std::span<const at::Tensor> given, const Context& context) {
  Stack frame(graph.values.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Input& input = inputs[i];
    if (input.kind == Input::Kind::constant) {
      const at::ScalarType type = input.is_floating_point ? context.float_type : input.tensor.scalar_type();
      if (input.tensor.device() != context.device || input.tensor.scalar_type() != type)
        input.tensor = input.tensor.to(context.device, type);
    }
    if (input.kind != Input::Kind::given) {
      frame[graph.inputs[i]] = input.tensor;
    } else if (!given.empty()) {
      check_given(input, given.front());
      frame[graph.inputs[i]] = given.front();
      given = given.subspan(1);
    }
  }
  return frame;
}

std::vector<at::Tensor> Program::finish(Stack& frame, std::size_t first, Context& context) const {
  graph.run(frame, first, graph.nodes.size(), context);
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& output : graph.outputs_in(frame, context)) {
    if (output.isTensor()) tensors.push_back(output.toTensor());
  }
  if (tensors.empty()) throw InputError("it returns no tensor; return the logits");
  return tensors;
}

std::vector<at::Tensor> Program::run(std::span<const at::Tensor> given, Context& context) {
  Stack frame = frame_for(given, context);
  return finish(frame, 0, context);
}

at::Tensor Program::run_to(const Cut& cut, const at::Tensor& batch, Context& context) {
  Stack frame = frame_for({&batch, 1}, context);
  graph.run(frame, 0, cut.node, context);
  return frame[cut.features].toTensor();
}

std::vector<at::Tensor> Program::run_from(const Cut& cut, const at::Tensor& features, Context& context) {
  Stack frame = frame_for({}, context);
  for (std::size_t value = 0; value < frame.size(); ++value) {
    if (graph.values[value].is_batch_size) frame[value] = features.size(0);
  }
  frame[cut.features] = features;
  return finish(frame, cut.node, context);
}

std::vector<const Program::Input*> Program::inputs_by_value() const {
  std::vector<const Input*> of_value(graph.values.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) of_value[graph.inputs[i]] = &inputs[i];
  return of_value;
}

std::vector<const Program::Input*> Program::state_read_before(std::size_t end) const {
  const std::vector<const Input*> of_value = inputs_by_value();
  std::vector<const Input*> read;
  for (const Node& node : std::span(graph.nodes).first(end)) {
    for (const Argument& argument : node.arguments) {
      argument.for_values([&](int value) {
        if (of_value[value] != nullptr && of_value[value]->kind == Input::Kind::state)
          read.push_back(of_value[value]);
      });
    }
  }
  return read;
}

}  // namespace cleanfold::trainers::pt2
