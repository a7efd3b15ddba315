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

std::vector<const Program::Input*> inputs_by_value(const Program& program) {
  std::vector<const Program::Input*> inputs(program.graph.values.size());
  for (std::size_t i = 0; i < program.inputs.size(); ++i)
    inputs[program.graph.inputs[i]] = &program.inputs[i];
  return inputs;
}

// The number of leading nodes whose results are the same in every pass.
std::size_t constant_nodes(const Program& program, const std::function<bool(const std::string&)>& is_frozen) {
  const std::vector<const Program::Input*> inputs = inputs_by_value(program);
  const auto is_state = [&](int value) {
    return inputs[value] != nullptr && inputs[value]->kind == Program::Input::Kind::state;
  };
  const auto varies = [&](const Node& node) {
    bool trains = false;
    for (const Argument& argument : node.arguments)
      argument.for_values([&](int value) { trains |= is_state(value) && !is_frozen(inputs[value]->name); });
    return trains || node.draws_random_numbers() || node.uses_batch_statistics() ||
           std::ranges::any_of(node.writes(), is_state);
  };
  return std::ranges::find_if(program.graph.nodes, varies) - program.graph.nodes.begin();
}

// For each node, the one tensor that the nodes from there on need of the earlier ones, or -1.
std::vector<int> features_at_nodes(const Program& program) {
  const Graph& graph = program.graph;
  const std::vector<int> last = graph.last_uses();
  std::set<int> live;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    if (program.inputs[i].kind == Program::Input::Kind::given) live.insert(graph.inputs[i]);
  }
  std::vector<int> features;
  for (const Node& node : graph.nodes) {
    std::erase_if(live, [&](int value) { return last[value] < std::ssize(features); });
    features.push_back(live.size() == 1 && graph.values[*live.begin()].sample_size > 0 ? *live.begin() : -1);
    for (const int value : node.results) {
      if (value >= 0 && !graph.values[value].is_batch_size) live.insert(value);
    }
  }
  return features;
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

std::vector<const Program::Input*> Program::state_read_before(std::size_t end) const {
  const std::vector<const Input*> of_value = inputs_by_value(*this);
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

std::optional<std::array<Program::Cut, 2>> find_frozen_body(
    const Program& one, const Program& other, const std::function<bool(const std::string&)>& is_frozen) {
  const std::size_t shared =
      std::ranges::mismatch(one.graph.nodes, other.graph.nodes, {}, &Node::text, &Node::text).in1 -
      one.graph.nodes.begin();
  const std::vector<int> ones = features_at_nodes(one);
  const std::vector<int> others = features_at_nodes(other);
  for (std::size_t node = std::min(shared, constant_nodes(one, is_frozen)); node > 0; --node) {
    if (node >= ones.size() || node >= others.size() || ones[node] < 0 || others[node] < 0) continue;
    if (one.state_read_before(node).empty()) break;
    return std::array{Program::Cut{node, ones[node]}, Program::Cut{node, others[node]}};
  }
  return std::nullopt;
}

}  // namespace cleanfold::trainers::pt2
