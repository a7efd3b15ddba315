#include "trainers/models/script_graph.hpp"

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <map>

#include "trainers/models/output.hpp"

namespace cleanfold::trainers {
namespace {

namespace jit = torch::jit;
using Visit = std::function<void(jit::Node*)>;

void visit_block(jit::Block* block, const Visit& visit) {
  for (jit::Node* node : block->nodes()) {
    visit(node);
    for (jit::Block* inner : node->blocks()) visit_block(inner, visit);
  }
}

// Visits the nodes in each module's methods, but not the nodes in the functions that those methods call.
void visit_own_nodes(const jit::Module& root, const Visit& visit) {
  for (const jit::Module& module : root.modules()) {
    for (const jit::Method& method : module.get_methods()) visit_block(method.graph()->block(), visit);
  }
}

std::shared_ptr<jit::Graph> inlined(const jit::Method& method) {
  auto graph = method.graph()->copy();
  // With the JIT optimiser off, each jit::Inline inlines only one level of calls.
  bool has_calls = true;
  for (int depth = 0; has_calls && depth < 64; ++depth) {
    jit::Inline(*graph);
    has_calls = false;
    visit_block(graph->block(), [&](const jit::Node* node) {
      has_calls |= node->kind() == c10::prim::CallMethod || node->kind() == c10::prim::CallFunction;
    });
  }
  return graph;
}

std::optional<std::size_t> argument_index(const jit::Node* node, const char* name) {
  const c10::FunctionSchema* schema = node->kind().is_aten() ? node->maybeSchema() : nullptr;
  const auto index = schema != nullptr ? schema->argumentIndexWithName(name) : std::nullopt;
  return index && static_cast<std::size_t>(*index) < node->inputs().size()
             ? std::optional<std::size_t>(*index)
             : std::nullopt;
}

std::optional<c10::IValue> constant(const jit::Node* node, const char* name) {
  const auto index = argument_index(node, name);
  return index ? jit::toIValue(node->input(*index)) : std::nullopt;
}

// Only a constant probability counts: a computed one may depend on the mode, as in MultiheadAttention.
bool has_baked_dropout(const jit::Node* node) {
  const auto drops = [&](const char* argument) {
    const auto probability = constant(node, argument);
    return probability && probability->isDouble() && probability->toDouble() > 0;
  };
  return drops("dropout_p") || (constant(node, "train") && (drops("p") || drops("dropout")));
}

// Scripted code calls this operator inside functional.batch_norm, where a fixed mode is the author's choice.
// A direct call with a constant mode comes from tracing.
bool is_traced_batch_norm(const jit::Node* node) {
  return node->kind() == c10::aten::batch_norm && constant(node, "training") && !node->input(3)->mustBeNone();
}

void add_unsaved_attribute(const jit::Node* node, std::set<std::string>& names) {
  const auto is_saved = [](const c10::TypePtr& type) {
    return type->isSubtypeOf(*c10::TensorType::get()) || type->isSubtypeOf(*c10::NumberType::get()) ||
           type->kind() == c10::TypeKind::BoolType;
  };
  if (node->kind() == c10::prim::SetAttr) {
    const std::string& name = node->s(c10::attr::name);
    const auto owner = node->input(0)->type()->cast<c10::ClassType>();
    if (owner && owner->is_module() && !is_saved(owner->getAttribute(name))) names.insert(name);
  } else if (const c10::FunctionSchema* schema = node->kind().is_aten() ? node->maybeSchema() : nullptr;
             schema != nullptr && schema->is_mutable() && !node->inputs().empty()) {
    const jit::Value* changed = node->input(0);
    if (changed->node()->kind() == c10::prim::GetAttr && !is_saved(changed->type()))
      names.insert(changed->node()->s(c10::attr::name));
  }
}

std::string last_weight_in(jit::Graph& graph, const jit::Module& module) {
  std::set<std::string> weights;
  for (const auto& [name, tensor] : module.named_parameters()) {
    if (tensor.dim() >= 2) weights.insert(name);
  }
  std::map<const jit::Value*, std::string> paths = {{graph.inputs()[0], ""}};
  std::string last;
  visit_block(graph.block(), [&](jit::Node* node) {
    for (const jit::Value* input : node->inputs()) {
      const auto path = paths.find(input);
      if (path == paths.end()) continue;
      if (node->kind() == c10::prim::GetAttr) {
        paths[node->output()] = (path->second.empty() ? "" : path->second + '.') + node->s(c10::attr::name);
      } else if (weights.contains(path->second)) {
        last = path->second;
      }
    }
  });
  return last;
}

}  // namespace

ScriptCode read_code(const jit::Module& module) {
  ScriptCode code;
  visit_own_nodes(module, [&](jit::Node* node) {
    if (is_traced_batch_norm(node)) code.baked_mode = "BatchNorm";
    if (node->kind() == c10::prim::SetAttr) code.assigned.insert(node->s(c10::attr::name));
  });
  const auto forward = inlined(module.get_method("forward"));
  code.last_weight = last_weight_in(*forward, module);
  visit_block(forward->block(), [&](jit::Node* node) {
    if (has_baked_dropout(node)) code.baked_mode = "dropout";
    add_unsaved_attribute(node, code.unsaved);
  });
  if (const auto loss = module.find_method("loss")) {
    std::set<std::string> calls;
    visit_block(inlined(*loss)->block(), [&](jit::Node* node) {
      calls.insert(node->kind().toUnqualString());
      add_unsaved_attribute(node, code.unsaved);
    });
    code.loss_expects_logits = expects_logits(calls);
  }
  return code;
}

void widen_half_casts(const jit::Module& module) {
  visit_own_nodes(module, [](jit::Node* node) {
    const auto type = constant(node, "dtype");
    if (!type || !type->isInt() ||
        (type->toScalarType() != at::kHalf && type->toScalarType() != at::kBFloat16))
      return;
    const jit::WithInsertPoint before(node);
    node->replaceInput(*argument_index(node, "dtype"), node->owningGraph()->insertConstant(at::kFloat));
  });
}

}  // namespace cleanfold::trainers
