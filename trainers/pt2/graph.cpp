#include "trainers/pt2/graph.hpp"

#include <ATen/ScalarOps.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/grad_mode.h>
#include <ATen/core/jit_type.h>
#include <c10/util/ScopeExit.h>

#include "trainers/pt2/archive.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

c10::TypePtr without_optional(const c10::TypePtr& type) {
  const auto optional = type ? type->cast<c10::OptionalType>() : nullptr;
  return optional ? optional->getElementType() : type;
}

c10::IValue evaluate(const Argument& argument, const Stack& frame, const Context& context) {
  switch (argument.kind) {
    case Argument::Kind::constant:
      return argument.constant;
    case Argument::Kind::device:
      return context.device;
    case Argument::Kind::float_type:
      return context.float_type;
    case Argument::Kind::value:
      return coerce(frame[argument.value], argument.type);
    case Argument::Kind::list:
      break;
  }
  c10::impl::GenericList items(c10::AnyType::get());
  for (const Argument& item : argument.items) items.push_back(evaluate(item, frame, context));
  return coerce(items, argument.type);
}

void store(const Node& node, Stack& results, Stack& frame) {
  auto target = node.results.begin();
  const auto put = [&](c10::IValue result) {
    if (target == node.results.end()) return;
    if (const int value = *target++; value >= 0) frame[value] = std::move(result);
  };
  for (c10::IValue& result : results) {
    if (result.isList()) {
      std::ranges::for_each(result.toListRef(), put);
    } else {
      put(std::move(result));
    }
  }
  if (target != node.results.end()) damaged(node.op + " gives fewer results than the graph expects");
}

bool is_false(const c10::IValue* flag) {
  return flag != nullptr && flag->isBool() && !flag->toBool();
}

}  // namespace

c10::IValue coerce(c10::IValue value, const c10::TypePtr& type) {
  if (value.isTensor() || value.isNone() || !type) return value;
  const c10::TypePtr plain = without_optional(type);
  const c10::TypeKind kind = plain->kind();
  if (value.isList() && kind == c10::TypeKind::ListType) {
    c10::impl::GenericList items(plain->containedType(0));
    for (const c10::IValue& item : value.toListRef()) items.push_back(coerce(item, plain->containedType(0)));
    return items;
  }
  if (!value.isScalar()) return value;
  if (kind == c10::TypeKind::TensorType) return at::native::wrapped_scalar_tensor(value.toScalar());
  if (kind == c10::TypeKind::FloatType) return value.toScalar().toDouble();
  if (kind == c10::TypeKind::BoolType) return value.toScalar().toBool();
  if (kind == c10::TypeKind::IntType) return value.toScalar().toLong();
  return value;
}

void Argument::for_values(const std::function<void(int)>& visit) const {
  if (kind == Kind::value) visit(value);
  for (const Argument& item : items) item.for_values(visit);
}

const c10::IValue* Node::constant(const char* name) const {
  const auto index = schema != nullptr ? schema->argumentIndexWithName(name) : std::nullopt;
  return index && arguments[*index].kind == Argument::Kind::constant ? &arguments[*index].constant : nullptr;
}

std::vector<int> Node::writes() const {
  std::vector<int> written;
  for (std::size_t i = 0; schema != nullptr && i < arguments.size(); ++i) {
    const c10::AliasInfo* alias = schema->arguments()[i].alias_info();
    if (alias != nullptr && alias->isWrite())
      arguments[i].for_values([&](int read) { written.push_back(read); });
  }
  return written;
}

bool Node::draws_random_numbers() const {
  const auto is_zero = [&](const char* name) {
    const c10::IValue* rate = constant(name);
    return rate != nullptr && rate->isDouble() && rate->toDouble() == 0;
  };
  return may_draw && !is_false(constant("train")) && !is_false(constant("training")) && !is_zero("p") &&
         !is_zero("dropout_p") && !is_zero("dropout");
}

bool Node::uses_batch_statistics() const {
  if (op.find("batch_norm") != std::string::npos) return !is_false(constant("training"));
  return op == "aten::instance_norm" && constant("running_mean") == nullptr &&
         !is_false(constant("use_input_stats"));
}

std::vector<int> Graph::last_uses() const {
  std::vector<int> last(values.size(), -1);
  for (int i = 0; i <= std::ssize(nodes); ++i) {
    for (const Argument& argument : i < std::ssize(nodes) ? nodes[i].arguments : outputs)
      argument.for_values([&](int value) { last[value] = i; });
  }
  return last;
}

void Graph::plan_releases() {
  const std::vector<int> last = last_uses();
  for (Node& node : nodes) {
    node.released.clear();
    std::ranges::replace_if(node.results, [&](int value) { return value >= 0 && last[value] < 0; }, -1);
  }
  for (int value = 0; value < std::ssize(last); ++value) {
    if (last[value] >= 0 && last[value] < std::ssize(nodes)) nodes[last[value]].released.push_back(value);
  }
}

void Graph::run(Stack& frame, std::size_t first, std::size_t end, Context& context) const {
  const auto leave = c10::make_scope_exit([&context, outer = context.module] { context.module = outer; });
  Stack stack;
  for (const Node& node : std::span(nodes).subspan(first, end - first)) {
    context.module = &node.module;
    for (const Argument& argument : node.arguments) stack.push_back(evaluate(argument, frame, context));
    const at::AutoGradMode gradients(at::GradMode::is_enabled() && !node.without_gradients);
    const c10::impl::ExcludeDispatchKeyGuard autocast(node.without_autocast ? c10::autocast_dispatch_keyset
                                                                            : c10::DispatchKeySet());
    node.kernel(stack, context);
    store(node, stack, frame);
    stack.clear();
    for (const int value : node.released) frame[value] = {};
  }
}

Stack Graph::outputs_in(const Stack& frame, const Context& context) const {
  Stack results;
  for (const Argument& output : outputs) results.push_back(evaluate(output, frame, context));
  return results;
}

Stack Graph::call(std::span<const c10::IValue> given, Context& context) const {
  if (given.size() != inputs.size()) damaged("a graph is given the wrong number of inputs");
  Stack frame(values.size());
  for (std::size_t i = 0; i < given.size(); ++i) frame[inputs[i]] = given[i];
  run(frame, 0, nodes.size(), context);
  return outputs_in(frame, context);
}

}  // namespace cleanfold::trainers::pt2
