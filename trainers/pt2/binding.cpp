#include "trainers/pt2/binding.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>
#include <torch/version.h>

#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "trainers/pt2/archive.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

// Python's arithmetic on sizes. It is done in fp64, which holds every size exactly.
struct Arithmetic {
  enum class Result { as_operands, integer, real, boolean };

  std::size_t arity;
  Result result;
  double (*compute)(const double* x);

  void operator()(Stack& stack, Context&) const {
    std::array<double, 3> operands{};
    for (std::size_t i = 0; i < arity; ++i) operands.at(i) = stack[i].toScalar().toDouble();
    const double value = compute(operands.data());
    const bool is_real =
        result == Result::real ||
        (result == Result::as_operands && std::ranges::any_of(stack, [](auto& x) { return x.isDouble(); }));
    // Scalar's conversion throws for a value that is no integer, as after a division by 0.
    stack = {result == Result::boolean ? c10::IValue(value != 0)
             : is_real                 ? c10::IValue(value)
                                       : c10::IValue(c10::Scalar(value).toLong())};
  }
};

const std::map<std::string, Arithmetic>& arithmetic() {
  using enum Arithmetic::Result;
  using X = const double*;
  static const std::map<std::string, Arithmetic> table = {
      {"_operator.add", {2, as_operands, [](X x) { return x[0] + x[1]; }}},
      {"_operator.sub", {2, as_operands, [](X x) { return x[0] - x[1]; }}},
      {"_operator.mul", {2, as_operands, [](X x) { return x[0] * x[1]; }}},
      {"_operator.floordiv", {2, as_operands, [](X x) { return std::floor(x[0] / x[1]); }}},
      {"_operator.mod", {2, as_operands, [](X x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }}},
      {"_operator.truediv", {2, real, [](X x) { return x[0] / x[1]; }}},
      {"_operator.pow", {2, as_operands, [](X x) { return std::pow(x[0], x[1]); }}},
      {"_operator.neg", {1, as_operands, [](X x) { return -x[0]; }}},
      {"_operator.pos", {1, as_operands, [](X x) { return x[0]; }}},
      {"_operator.eq", {2, boolean, [](X x) -> double { return x[0] == x[1] ? 1 : 0; }}},
      {"_operator.ne", {2, boolean, [](X x) -> double { return x[0] != x[1] ? 1 : 0; }}},
      {"_operator.lt", {2, boolean, [](X x) -> double { return x[0] < x[1] ? 1 : 0; }}},
      {"_operator.le", {2, boolean, [](X x) -> double { return x[0] <= x[1] ? 1 : 0; }}},
      {"_operator.gt", {2, boolean, [](X x) -> double { return x[0] > x[1] ? 1 : 0; }}},
      {"_operator.ge", {2, boolean, [](X x) -> double { return x[0] >= x[1] ? 1 : 0; }}},
      {"_operator.and_", {2, boolean, [](X x) { return x[0] * x[1]; }}},
      {"_operator.or_", {2, boolean, [](X x) { return x[0] + x[1]; }}},
      {"math.trunc", {1, integer, [](X x) { return std::trunc(x[0]); }}},
      {"math.floor", {1, integer, [](X x) { return std::floor(x[0]); }}},
      {"math.ceil", {1, integer, [](X x) { return std::ceil(x[0]); }}},
      {"torch.sym_int", {1, integer, [](X x) { return std::trunc(x[0]); }}},
      {"torch.sym_float", {1, real, [](X x) { return x[0]; }}},
      {"torch.sym_not", {1, boolean, [](X x) { return 1 - x[0]; }}},
      {"torch.sym_max", {2, as_operands, [](X x) { return std::max(x[0], x[1]); }}},
      {"torch.sym_min", {2, as_operands, [](X x) { return std::min(x[0], x[1]); }}},
      {"torch.sym_ite", {3, as_operands, [](X x) { return x[0] != 0 ? x[1] : x[2]; }}},
      {"torch._sym_sqrt", {1, real, [](X x) { return std::sqrt(x[0]); }}}};
  return table;
}

void seed_draws(Stack& stack, Context& context) {
  if (context.seeds == nullptr) damaged("a forward pass seeds the generator");
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  generator.set_current_seed(context.seeds->of(stack.front().toStringRef()));
}

Node positional_node(const std::string& target, Kernel kernel, std::size_t arity,
                     const NamedArguments& given) {
  if (given.size() != arity) damaged(target + " has the wrong number of arguments");
  Node node{.op = target, .kernel = std::move(kernel)};
  for (const auto& entry : given) node.arguments.push_back(entry.second);
  return node;
}

Argument for_parameter(Argument argument, const c10::Argument& parameter) {
  const bool is_number = argument.kind == Argument::Kind::value || argument.constant.isInt();
  if (parameter.N() && is_number)  // as in kernel_size=3
    argument = {.kind = Argument::Kind::list, .items = std::vector(*parameter.N(), argument)};
  argument.type = parameter.type();
  const auto is_constant = [](const Argument& item) { return item.kind == Argument::Kind::constant; };
  if (argument.kind == Argument::Kind::list && std::ranges::all_of(argument.items, is_constant)) {
    c10::impl::GenericList items(c10::AnyType::get());
    for (const Argument& item : argument.items) items.push_back(item.constant);
    argument = {.constant = items, .type = argument.type};
  }
  argument.constant = coerce(argument.constant, argument.type);
  return argument;
}

Node dispatched_node(const c10::OperatorHandle& handle, const NamedArguments& given) {
  const c10::FunctionSchema& schema = handle.schema();
  Node node{.op = schema.name(),
            .schema = &schema,
            .kernel = [handle](Stack& stack, Context&) { handle.callBoxed(stack); },
            .may_draw = handle.hasTag(at::Tag::nondeterministic_seeded)};
  for (const auto& [name, argument] : given) {
    if (schema.argumentIndexWithName(name)) continue;
    throw InputError(fmt::format(
        R"(it gives {} the argument "{}", which cleanfold's LibTorch {} does not know; export it with that )"
        "version of PyTorch",
        node.op, name.substr(0, 100), TORCH_VERSION));
  }
  for (const c10::Argument& parameter : schema.arguments()) {
    const auto found = std::ranges::find(given, parameter.name(), &NamedArguments::value_type::first);
    if (found == given.end() && !parameter.default_value())
      damaged(fmt::format("{} lacks its argument {}", node.op, parameter.name()));
    node.arguments.push_back(found == given.end() ? Argument{.constant = *parameter.default_value()}
                                                  : for_parameter(found->second, parameter));
  }
  return node;
}

}  // namespace

Node bind_operator(const std::string& target, const NamedArguments& arguments) {
  if (const auto found = arithmetic().find(target); found != arithmetic().end())
    return positional_node(target, found->second, found->second.arity, arguments);
  if (target == "cleanfold.seed") return positional_node(target, seed_draws, 1, arguments);

  const std::vector<std::string> parts = split(target, '.');
  const bool is_operator = parts.size() == 5 && target.starts_with("torch.ops.");
  const std::string name = is_operator ? parts[2] + "::" + parts[3] : target;
  if (name == "aten::from_file") throw InputError("it opens a file as it runs; put those values in a buffer");
  if (is_operator) {
    if (const auto handle =
            c10::Dispatcher::singleton().findSchema({name, parts[4] == "default" ? "" : parts[4]}))
      return dispatched_node(*handle, arguments);
  }
  throw InputError(fmt::format("it uses the operator {}, which cleanfold's LibTorch {} does not have. {}",
                               name.substr(0, 200), TORCH_VERSION,
                               name.starts_with("aten::")
                                   ? "Export it with that version of PyTorch, or do without the operator"
                                   : "Write that part of the network with the operators of torch itself"));
}

}  // namespace cleanfold::trainers::pt2
