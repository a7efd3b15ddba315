#include "trainers/health/trace.hpp"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/function.h>

#include <cmath>
#include <set>

namespace cleanfold::trainers {
namespace {

using torch::autograd::Node;
using torch::autograd::variable_list;

constexpr std::int64_t sample_size = 4096;

const void* storage_of(const at::Tensor& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

at::Tensor sample_of(const at::Tensor& values) {
  const std::int64_t stride = (values.numel() / sample_size) | 1;  // odd, to hit different columns
  return values.reshape(-1).slice(0, 0, std::nullopt, stride).to(at::kCPU, at::kDouble, false, /*copy=*/true);
}

// Attention masks are filled with minus infinity on purpose.
bool is_deliberate(const Origin& origin) {
  return !origin.nan &&
         (origin.op.find("fill") != std::string::npos || origin.op.find("full") != std::string::npos);
}

}  // namespace

class Trace::NodeHook final : public torch::autograd::FunctionPostHook {
 public:
  NodeHook(Trace& trace, const Node& node) : trace_(trace), node_(node) {}

  variable_list operator()(const variable_list& gradients, const variable_list&) override {
    for (std::size_t i = 0; i < gradients.size() && i < node_.num_outputs(); ++i) {
      const Node* next = node_.next_edge(i).function.get();
      if (next == nullptr || !gradients[i].defined() || gradients[i].layout() != at::kStrided) continue;
      const double largest = largest_magnitude(gradients[i]);
      if (std::isfinite(largest)) continue;
      const auto inherited = trace_.tainted_.find(&node_);
      const Origin origin =
          inherited != trace_.tainted_.end() ? inherited->second : born_here(gradients[i], largest);
      trace_.tainted_.emplace(next, origin);
      if (next->num_outputs() == 0 && !trace_.backward)
        trace_.backward = origin;  // the value has reached a parameter
    }
    return gradients;
  }

 private:
  Origin born_here(const at::Tensor& gradient, double largest) const {
    Origin origin{.op = node_.name(),
                  .node = node_.name(),
                  .nan = std::isnan(largest),
                  .rows = trace_.rows_touched(gradient)};
    if (const auto maker = trace_.operation_of_node_.find(node_.sequence_nr());
        maker != trace_.operation_of_node_.end()) {
      origin.index = maker->second;
      origin.op = trace_.operations[origin.index].op;
      origin.where = trace_.operations[origin.index].where;
    }
    return origin;
  }

  Trace& trace_;
  const Node& node_;
};

void Trace::attach(PassOptions& options, const Microbatch& microbatch) {
  rows_ = microbatch.rows;
  tainted_.clear();
  options.on_operation = [this](const Operation& operation) { visit(operation); };
  options.before_backward = [this](const at::Tensor& loss) {
    conclude(loss);
    tainted_.clear();
    hook_graph(loss);
  };
}

void Trace::conclude(const at::Tensor& result) {
  const auto origin = tainted_.find(storage_of(result));
  if (!forward && origin != tainted_.end()) forward = origin->second;
}

void Trace::visit(const Operation& operation) {
  const std::size_t index = operations.size();
  for (std::uint64_t node = operation.first_node; node < operation.end_node; ++node)
    operation_of_node_[node] = index;

  std::optional<Origin> inherited;
  for (const at::Tensor& input : operation.inputs) {
    const auto found = tainted_.find(storage_of(input));
    if (found == tainted_.end()) continue;
    const auto rank = [](const Origin& origin) { return std::pair(is_deliberate(origin), origin.index); };
    if (!inherited || rank(found->second) < rank(*inherited)) inherited = found->second;
  }
  double overall = 0;
  for (const at::Tensor& output : operation.outputs) {
    const double largest = largest_magnitude(output);
    if (std::isnan(largest) || largest > overall) overall = largest;
    if (!std::isfinite(largest)) {
      tainted_[storage_of(output)] = inherited.value_or(
          Origin{operation.op, operation.where, "", std::isnan(largest), index, rows_touched(output)});
    } else if (output.nbytes() >= output.storage().nbytes()) {  // other parts may be non-finite
      tainted_.erase(storage_of(output));
    }
  }
  operations.push_back({operation.op, operation.where, overall, sample_of(operation.outputs.front())});
}

void Trace::hook_graph(const at::Tensor& loss) {
  std::set<Node*> seen;
  for (std::vector<Node*> queue = {loss.grad_fn().get()}; !queue.empty();) {
    Node* node = queue.back();
    queue.pop_back();
    if (node == nullptr || node->num_outputs() == 0 || !seen.insert(node).second) continue;
    node->add_post_hook(std::make_unique<NodeHook>(*this, *node));
    for (const auto& edge : node->next_edges()) queue.push_back(edge.function.get());
  }
}

std::vector<int> Trace::rows_touched(const at::Tensor& values) const {
  std::vector<int> rows;
  if (values.dim() == 0 || values.size(0) != std::ssize(rows_)) return rows;
  const at::Tensor finite = values.isfinite().reshape({values.size(0), -1}).all(1).cpu();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (!finite.const_data_ptr<bool>()[i]) rows.push_back(rows_[i]);
  }
  return rows;
}

}  // namespace cleanfold::trainers
