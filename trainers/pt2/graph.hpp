#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "trainers/kernels/engine.hpp"

namespace cleanfold::trainers::pt2 {

using Stack = std::vector<c10::IValue>;

/// What a graph runs on. The device and the floating-point type that it was exported with do not count.
struct Context {
  c10::Device device = c10::kCPU;
  c10::ScalarType float_type = c10::kFloat;
  kernels::Engine engine;
  const Seeds* seeds = nullptr;         // for a graph that draws initial weights
  const std::string* module = nullptr;  // set while a node runs
};

struct Argument {
  enum class Kind { constant, value, list, device, float_type };

  Kind kind = Kind::constant;
  c10::IValue constant;
  int value = -1;  // an index into Graph::values
  std::vector<Argument> items;
  c10::TypePtr type;  // that the operator expects, if it has a schema

  /// Calls `visit` with each value that this argument reads.
  void for_values(const std::function<void(int)>& visit) const;
};

/// Replaces the arguments on the stack with the results.
using Kernel = std::function<void(Stack&, Context&)>;

struct Node {
  std::string op;  // "aten::conv2d"
  const c10::FunctionSchema* schema = nullptr;
  Kernel kernel;
  std::vector<Argument> arguments;  // in the order of the schema, with its defaults
  std::vector<int> results;         // with lists flattened; -1 for one that is not used
  std::string module;               // the path of the user's layer
  std::string text;                 // its operator, constants, parameters and buffers
  bool without_gradients = false;
  bool without_autocast = false;
  bool may_draw = false;      // whether its operator can draw random numbers
  std::vector<int> released;  // values that no later node reads

  /// Null if the operator has no such argument, or if it is not a constant.
  const c10::IValue* constant(const char* name) const;
  /// The values that it changes in place.
  std::vector<int> writes() const;
  bool draws_random_numbers() const;
  /// Whether it is a normalisation that takes its statistics from the batch, or updates running ones.
  bool uses_batch_statistics() const;
};

/// What export knows of a value's relation to the batch.
struct Value {
  bool is_batch_size = false;
  std::int64_t sample_size = 0;  // elements, if it is a tensor [batch, fixed sizes...]
};

/// Nodes in the order in which they run. Each value is assigned once.
struct Graph {
  std::vector<Value> values;
  std::vector<int> inputs;
  std::vector<Node> nodes;
  std::vector<Argument> outputs;

  /// For each value, the last node that reads it: the number of nodes for an output, and -1 for none.
  std::vector<int> last_uses() const;
  /// Sets Node::released. Call it after the last change to the nodes.
  void plan_releases();

  /// Runs the nodes from `first` to before `end` on `frame`, which has an element for each value.
  void run(Stack& frame, std::size_t first, std::size_t end, Context& context) const;
  Stack outputs_in(const Stack& frame, const Context& context) const;
  Stack call(std::span<const c10::IValue> given, Context& context) const;
};

/// Converts a number or a list to `type`, as Python's bindings would.
c10::IValue coerce(c10::IValue value, const c10::TypePtr& type);

}  // namespace cleanfold::trainers::pt2
