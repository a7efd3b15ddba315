#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/function.h>

#include "trainers/health/diagnosis.hpp"

namespace cleanfold::trainers {
namespace {

bool only_rearranges(const std::string& node) {
  constexpr std::array kinds = {"ToCopy",    "View",    "UnsafeView", "Reshape", "Squeeze",
                                "Unsqueeze", "Permute", "Transpose",  "Clone",   "IndexSelect"};
  return std::ranges::any_of(kinds, [&](const char* kind) { return node.starts_with(kind); });
}

}  // namespace

std::optional<records::Incident> check_for_probabilities(const at::Tensor& outputs, std::int64_t step) {
  const auto* maker = outputs.grad_fn().get();
  while (maker != nullptr && only_rearranges(maker->name())) maker = maker->next_edge(0).function.get();
  const bool sigmoid = maker != nullptr && maker->name().starts_with("Sigmoid");
  const at::Tensor values = outputs.detach();
  const bool softmax = values.min().item<double>() >= 0 && largest_magnitude(values.sum(1) - 1) < 0.01;
  if (!softmax && !sigmoid) return std::nullopt;
  return records::Incident{
      .kind = records::IncidentKind::probabilities_as_logits,
      .step = step,
      .where = "output",
      .op = sigmoid ? "aten::sigmoid" : "aten::softmax",
      .detail =
          "the model returns probabilities, and its loss takes them for logits. The "
          "loss can then never get near 0, which drives the real logits up without bound",
      .advice = fmt::format("Remove the final {} from model.file, so that it returns logits.",
                            sigmoid ? "sigmoid" : "softmax")};
}

}  // namespace cleanfold::trainers
