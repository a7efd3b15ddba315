#include "trainers/pt2/graph_reader.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <sstream>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "trainers/pt2/binding.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

constexpr int most_nesting = 16;

using Scope = std::map<std::string, Argument>;

// A union of the schema is an object with one key.
std::pair<std::string, const Document&> alternative_of(const Document& value) {
  if (!value.is_object() || value.size() != 1) damaged("an argument has no single type");
  return {value.begin().key(), value.front()};
}

// Infinity and NaN are stored as text.
double real_in(const Document& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

template <class Enum, std::size_t Count>
c10::IValue enumerator(const Document& number, const std::array<Enum, Count>& from_one) {
  return from_one.at(number.get<std::size_t>() - 1);
}

std::optional<c10::IValue> constant_in(const std::string& kind, const Document& value) {
  using Format = at::MemoryFormat;
  if (kind == "as_none") return c10::IValue();
  if (kind == "as_int") return value.get<std::int64_t>();
  if (kind == "as_float") return real_in(value);
  if (kind == "as_bool") return value.get<bool>();
  if (kind == "as_string") return value.get<std::string>();
  if (kind == "as_complex") return c10::complex(real_in(value.at("real")), real_in(value.at("imag")));
  if (kind == "as_scalar_type") return scalar_type_of(value);
  if (kind == "as_memory_format")
    return enumerator(value, std::array{Format::Contiguous, Format::ChannelsLast, Format::ChannelsLast3d,
                                        Format::Preserve});
  if (kind == "as_layout")
    return enumerator(value, std::array{at::kSparse, at::kSparseCsr, at::kSparseCsc, at::kSparseBsr,
                                        at::kSparseBsc, at::kMkldnn, at::kStrided});
  return std::nullopt;
}

// The names that a list of outputs or inputs assigns, with "" for one that it skips.
void add_names(const Document& argument, std::vector<std::string>& names) {
  const auto [kind, value] = alternative_of(argument);
  if (kind == "as_tensors") {
    for (const Document& item : items_of(value)) names.push_back(item.at("name"));
  } else {
    names.push_back(value.is_object() ? value.value("name", value.value("as_name", "")) : "");
  }
}

std::vector<std::string> names_in(const Document& arguments) {
  std::vector<std::string> names;
  for (const Document& argument : items_of(arguments)) add_names(argument, names);
  return names;
}

const Document* find_in(const Document& graph, const char* table, const std::string& name) {
  return graph.contains(table) && graph.at(table).contains(name) ? &graph.at(table).at(name) : nullptr;
}

std::string symbol_of(const Document& size) {
  return size.contains("as_expr") ? size.at("as_expr").at("expr_str") : "";
}

class GraphReader {
 public:
  GraphReader(at::ScalarType weight_type, std::map<std::string, std::string>& modules, int depth)
      : weight_type_(weight_type), modules_(modules), depth_(depth) {}

  Graph read(const Document& graph) {
    const std::vector<std::string> names = names_in(graph.at("inputs"));
    for (const std::string& name : names) {  // the batch is the first axis that is not fixed
      const Document* meta = find_in(graph, "tensor_values", name);
      if (batch_.empty() && meta != nullptr && !meta->at("sizes").empty())
        batch_ = symbol_of(meta->at("sizes").at(0));
    }
    std::vector<Argument> inputs;
    for (const std::string& name : names) {
      graph_.inputs.push_back(inputs.emplace_back(new_value(graph, name)).value);
      if (name.starts_with("p_") || name.starts_with("b_")) state_names_.back() = name;
    }
    graph_.outputs = inline_graph(graph, inputs, {});
    graph_.plan_releases();
    return std::move(graph_);
  }

 private:
  // The modes of torch.no_grad and torch.autocast, which export wraps around a subgraph.
  struct Region {
    bool without_gradients = false;
    bool without_autocast = false;
    int depth = 0;
  };

  Argument new_value(const Document& graph, const std::string& name) {
    Value& value = graph_.values.emplace_back();
    state_names_.emplace_back();
    const Document* size = find_in(graph, "sym_int_values", name);
    value.is_batch_size = size != nullptr && !batch_.empty() && symbol_of(*size) == batch_;
    if (const Document* meta = find_in(graph, "tensor_values", name)) {
      const Document::array_t& sizes = items_of(meta->at("sizes"));
      double count = !sizes.empty() && !batch_.empty() && symbol_of(sizes.front()) == batch_ ? 1 : 0;
      for (std::size_t axis = 1; axis < sizes.size(); ++axis) count *= sizes[axis].value("as_int", 0.0);
      value.sample_size = count > 0 && count < 1e12 ? static_cast<std::int64_t>(count) : 0;
    }
    return {.kind = Argument::Kind::value, .value = static_cast<int>(graph_.values.size()) - 1};
  }

  static const Argument& named(const Scope& scope, const std::string& name) {
    const auto found = scope.find(name);
    if (found == scope.end()) damaged(fmt::format("\"{}\" is read before it is computed", name));
    return found->second;
  }

  Argument argument_of(const std::string& kind, const Document& value, const Scope& scope) const {
    if (kind == "as_tensor") return named(scope, value.at("name"));
    if (kind == "as_name") return named(scope, value);
    if (kind == "as_device") return {.kind = Argument::Kind::device};
    if (kind == "as_scalar_type" &&
        (scalar_type_of(value) == at::kFloat || scalar_type_of(value) == weight_type_))
      return {.kind = Argument::Kind::float_type};
    if (auto constant = constant_in(kind, value)) return {.constant = std::move(*constant)};
    if (kind == "as_sym_int" || kind == "as_sym_float" || kind == "as_sym_bool" ||
        kind == "as_optional_tensor") {
      const auto [inner_kind, inner] = alternative_of(value);
      if (inner_kind.starts_with("as_sym") || inner_kind.starts_with("as_optional"))
        damaged("a type holds itself");
      return argument_of(inner_kind, inner, scope);
    }
    if (!kind.ends_with('s') || kind.ends_with("_lists") || kind.starts_with("as_nested"))
      throw InputError(
          fmt::format("it has an argument of the kind {}, which cleanfold cannot run", kind.substr(0, 100)));
    Argument list{.kind = Argument::Kind::list};
    for (const Document& item : items_of(value))
      list.items.push_back(argument_of(kind.substr(0, kind.size() - 1), item, scope));
    return list;
  }

  Argument argument_of(const Document& argument, const Scope& scope) const {
    const auto [kind, value] = alternative_of(argument);
    return argument_of(kind, value, scope);
  }

  // The arguments from `first` on, with lists flattened.
  std::vector<Argument> operands_of(const Document& node, std::size_t first, const Scope& scope) const {
    std::vector<Argument> operands;
    for (std::size_t i = first; i < items_of(node.at("inputs")).size(); ++i) {
      const Argument argument = argument_of(node.at("inputs")[i].at("arg"), scope);
      if (argument.kind != Argument::Kind::list) operands.push_back(argument);
      operands.insert(operands.end(), argument.items.begin(), argument.items.end());
    }
    return operands;
  }

  // Entries look like "key,features.0,torch.nn.modules.conv.Conv2d", from the root to the innermost layer.
  std::string module_of(const Document& node) {
    const std::string stack =
        node.contains("metadata") ? node.at("metadata").value("nn_module_stack", "") : "";
    std::string path;
    for (const std::string& entry : split(stack, ';')) {
      const std::vector<std::string> fields = split(entry, ',');
      if (fields.size() != 3 || fields[1].starts_with("_empty_nn_module_stack")) continue;
      modules_.try_emplace(path = fields[1], fields[2].substr(fields[2].rfind('.') + 1));
    }
    return path;
  }

  static const Document& subgraph_of(const Document& node, std::size_t index) {
    return node.at("inputs").at(index).at("arg").at("as_graph").at("graph");
  }

  Node branch_node(const Document& node, const Scope& scope, int depth) {
    const auto branch = [&](std::size_t index) {
      return GraphReader(weight_type_, modules_, depth_ + depth + 1).read(subgraph_of(node, index));
    };
    Node result{.op = "cond", .arguments = operands_of(node, 3, scope), .may_draw = true};
    result.arguments.push_back(argument_of(node.at("inputs").at(0).at("arg"), scope));
    result.kernel = [branches = std::array{branch(1), branch(2)}](Stack& stack, Context& context) {
      const bool holds =
          stack.back().isTensor() ? stack.back().toTensor().is_nonzero() : stack.back().toBool();
      stack = branches.at(holds ? 0 : 1).call(std::span(stack).first(stack.size() - 1), context);
    };
    return result;
  }

  Node operator_node(const Document& node, const Scope& scope) const {
    NamedArguments arguments;
    std::ostringstream text;
    for (const Document& input : items_of(node.at("inputs"))) {
      const Argument& argument =
          arguments.emplace_back(input.at("name"), argument_of(input.at("arg"), scope)).second;
      text << ' ' << argument.constant << (argument.value < 0 ? "" : state_names_[argument.value]);
      for (const Argument& item : argument.items) text << ' ' << item.constant;
    }
    Node result = bind_operator(node.at("target"), arguments);
    result.text = result.op + text.str();
    return result;
  }

  // Returns the node's results, in the order of its outputs.
  std::vector<Argument> read_node(const Document& graph, const Document& node, const Scope& scope,
                                  Region region) {
    const std::string target = node.at("target");
    const auto flag = [&](std::size_t index) -> bool {
      return node.at("inputs").at(index).at("arg").at("as_bool");
    };
    ++region.depth;
    if (target == "torch.ops.higher_order.wrap_with_set_grad_enabled") {
      region.without_gradients = !flag(0);
      return inline_graph(subgraph_of(node, 1), operands_of(node, 2, scope), region);
    }
    if (target == "torch.ops.higher_order.wrap_with_autocast") {  // train.precision chooses the type
      region.without_autocast = !flag(2);
      return inline_graph(subgraph_of(node, 4), operands_of(node, 5, scope), region);
    }
    // It would insist on the device and the type of the export.
    if (target == "torch.ops.aten._assert_tensor_metadata.default") return {};

    Node added = target == "torch.ops.higher_order.cond" ? branch_node(node, scope, region.depth)
                                                         : operator_node(node, scope);
    added.module = module_of(node);
    added.without_gradients = region.without_gradients;
    added.without_autocast = region.without_autocast;
    std::vector<Argument> results;
    for (const std::string& name : names_in(node.at("outputs")))
      added.results.push_back(results.emplace_back(name.empty() ? Argument() : new_value(graph, name)).value);
    if (added.schema != nullptr && added.schema->returns().empty()) added.results.clear();
    if (const std::vector<int> written = added.writes();
        !written.empty() && !added.results.empty() && added.results.front() >= 0)
      state_names_[added.results.front()] = state_names_[written.front()];
    graph_.nodes.push_back(std::move(added));
    return results;
  }

  static void assign(const std::vector<std::string>& names, const std::vector<Argument>& values,
                     Scope& scope) {
    for (std::size_t i = 0; i < std::min(names.size(), values.size()); ++i) scope[names[i]] = values[i];
  }

  std::vector<Argument> inline_graph(const Document& graph, const std::vector<Argument>& inputs,
                                     Region region) {
    if (depth_ + region.depth > most_nesting) damaged("its graphs are nested too deeply");
    Scope scope;
    assign(names_in(graph.at("inputs")), inputs, scope);
    for (const Document& node : items_of(graph.at("nodes")))
      assign(names_in(node.at("outputs")), read_node(graph, node, scope, region), scope);
    std::vector<Argument> outputs;
    for (const Document& output : items_of(graph.at("outputs")))
      outputs.push_back(argument_of(output, scope));
    return outputs;
  }

  at::ScalarType weight_type_;
  std::map<std::string, std::string>& modules_;
  int depth_;
  std::string batch_;  // the symbol of the batch size
  Graph graph_;
  std::vector<std::string> state_names_;  // for each value, the parameter or buffer that it is
};

}  // namespace

Graph read_graph(const Document& graph, at::ScalarType weight_type,
                 std::map<std::string, std::string>& modules) {
  return GraphReader(weight_type, modules, 0).read(graph);
}

}  // namespace cleanfold::trainers::pt2
