#include "trainers/pt2/freezing.hpp"

#include <map>
#include <set>

namespace cleanfold::trainers::pt2 {
namespace {

// BatchNorm counts its batches only in training.
bool counts_batches(const Node& node) {
  return node.op == "aten::add_" && node.text.find("num_batches_tracked") != std::string::npos;
}

using Layers = std::map<std::string, std::vector<const Node*>>;

// Adds an entry for each layer that only the `others` have.
Layers layers_of(const Program& program, const std::vector<const Program*>& others) {
  Layers layers;
  for (const Program* other : others) {
    for (const Node& node : other->graph.nodes) layers[node.module];
  }
  for (const Node& node : program.graph.nodes) {
    if (node.schema != nullptr && node.op != "aten::sym_size" && !counts_batches(node))
      layers[node.module].push_back(&node);
  }
  return layers;
}

// The number of leading nodes whose results are the same in every pass.
std::size_t constant_nodes(const Program& program, const IsFrozen& is_frozen) {
  const std::vector<const Program::Input*> inputs = program.inputs_by_value();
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

bool freezes_these_layers(const Program& program, const Program& training, const Program& evaluation,
                          const IsFrozen& is_frozen) {
  const std::vector all = {&program, &training, &evaluation};
  const Layers trained = layers_of(training, all);
  const Layers evaluated = layers_of(evaluation, all);
  return std::ranges::all_of(layers_of(program, all), [&](const auto& layer) {
    const auto& expected = (is_frozen(layer.first) ? evaluated : trained).at(layer.first);
    return std::ranges::equal(layer.second, expected, {}, &Node::text, &Node::text);
  });
}

std::optional<std::string> freeze_layers(Program& training, const Program& evaluation,
                                         const IsFrozen& is_frozen) {
  const Layers evaluated = layers_of(evaluation, {&training, &evaluation});
  std::map<const Node*, const Node*> counterparts;
  for (const auto& [layer, nodes] : layers_of(training, {&training, &evaluation})) {
    if (!is_frozen(layer)) continue;
    const std::vector<const Node*>& others = evaluated.at(layer);
    if (!std::ranges::equal(nodes, others, {}, &Node::schema, &Node::schema)) return layer;
    for (std::size_t i = 0; i < nodes.size(); ++i) counterparts[nodes[i]] = others[i];
  }
  for (Node& node : training.graph.nodes) {
    const auto found = counterparts.find(&node);
    if (found == counterparts.end()) continue;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const Argument& argument = found->second->arguments[i];
      if (argument.kind == Argument::Kind::constant) node.arguments[i] = argument;
    }
    node.text = found->second->text;
  }
  std::erase_if(training.graph.nodes,
                [&](const Node& node) { return is_frozen(node.module) && counts_batches(node); });
  training.graph.plan_releases();
  return std::nullopt;
}

std::optional<std::array<Program::Cut, 2>> find_frozen_body(const Program& one, const Program& other,
                                                            const IsFrozen& is_frozen) {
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
