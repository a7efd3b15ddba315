#pragma once

#include <optional>

#include "trainers/pt2/graph.hpp"

namespace cleanfold::trainers::pt2 {

/// A graph with the tensors that it reads.
struct Program {
  struct Input {
    enum class Kind { state, constant, given };

    Kind kind = Kind::given;
    std::string name;
    at::Tensor tensor;                // a live parameter or buffer, or a constant
    std::vector<std::int64_t> sizes;  // that a given tensor must have; -1 for any
    bool is_floating_point = true;
  };

  /// A place in the graph that only one tensor crosses, apart from the batch size.
  struct Cut {
    std::size_t node = 0;
    int features = -1;
  };

  Graph graph;
  std::vector<Input> inputs;  // one for each of the graph's

  std::size_t given_count() const;
  /// Throws InputError if a given tensor is not of the shape that the graph was exported for.
  std::vector<at::Tensor> run(std::span<const at::Tensor> given, Context& context);
  at::Tensor run_to(const Cut& cut, const at::Tensor& batch, Context& context);
  std::vector<at::Tensor> run_from(const Cut& cut, const at::Tensor& features, Context& context);

  /// Null for a value that is no input.
  std::vector<const Input*> inputs_by_value() const;
  /// The parameters and buffers that are read before `end`, in the order of the nodes.
  std::vector<const Input*> state_read_before(std::size_t end) const;

 private:
  Stack frame_for(std::span<const at::Tensor> given, const Context& context);
  std::vector<at::Tensor> finish(Stack& frame, std::size_t first, Context& context) const;
};

}  // namespace cleanfold::trainers::pt2
