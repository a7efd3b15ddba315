#include "trainers/loop/flat.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "base/arithmetic.hpp"
#include "trainers/kernels/kernels.hpp"
#include "trainers/operators/binding.hpp"
#include "trainers/operators/engine.hpp"

namespace cleanfold::trainers {
namespace {

// In elements. Kernels run fastest on aligned tensors. The gaps hold zeros, which no optimizer changes.
constexpr std::int64_t alignment = 64;
constexpr std::int64_t norm_block = 1 << 16;

double norm_on(const kernels::Engine& engine, const float* values, std::int64_t count) {
  std::vector<float> sums(divide_up(count, norm_block));
  engine.share(std::ssize(sums), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t first = block * norm_block;
      sums[block] = engine.kernels->sum_of_squares(std::min(norm_block, count - first), values + first);
    }
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

}  // namespace

void FlatLayout::add(const NamedTensor& named) {
  const at::Tensor& tensor = named.tensor;
  if (!placed_.insert(tensor.unsafeGetTensorImpl()).second) return;
  if (!tensor.is_non_overlapping_and_dense()) tensor.set_data(tensor.detach().contiguous());
  offsets_.emplace_back(named, size_);
  size_ += divide_up(tensor.numel(), alignment) * alignment;
}

at::Tensor FlatLayout::gather() const {
  at::Tensor buffer = at::zeros({size_}, offsets_.front().first.tensor.options());
  const checkpoints::TensorMap views = views_of(buffer);
  for (const auto& [named, offset] : offsets_)
    named.tensor.set_data(views.at(named.name).copy_(named.tensor.detach()));
  return buffer;
}

checkpoints::TensorMap FlatLayout::views_of(const at::Tensor& buffer) const {
  checkpoints::TensorMap views;
  for (const auto& [named, offset] : offsets_)
    views[named.name] = buffer.as_strided(named.tensor.sizes(), named.tensor.strides(), offset);
  return views;
}

FlatParameters::FlatParameters(const Model& model) {
  for (const bool backbone : {true, false}) {
    for (const NamedTensor& parameter : model.parameters()) {
      if (parameter.tensor.requires_grad() && model.in_backbone(parameter.name) == backbone)
        layout_.add(parameter);
    }
    if (backbone) backbone_size_ = layout_.size();
  }
  values_ = layout_.gather();
  gradients_ = at::zeros_like(values_);
  if (suits(model.engine(), values_)) engine_ = model.engine();
  const checkpoints::TensorMap gradients = views_of(gradients_);
  for (const auto& [parameter, offset] : layout_.offsets())
    parameter.tensor.mutable_grad() = gradients.at(parameter.name);  // autograd adds to it in place
}

at::Tensor FlatParameters::gradient_norm() const {
  if (engine_.kernels != nullptr) return scalar(norm_on(engine_, floats_of(gradients_), gradients_.numel()));
  if (gradients_.is_cuda() || gradients_.numel() <= norm_block) return at::linalg_vector_norm(gradients_);
  // LibTorch's CPU norm uses one long fp32 sum, which loses precision over millions of elements.
  const std::int64_t whole = gradients_.numel() / norm_block * norm_block;
  return at::linalg_vector_norm(
      at::cat({at::linalg_vector_norm(gradients_.slice(0, 0, whole).view({-1, norm_block}), 2, 1),
               at::linalg_vector_norm(gradients_.slice(0, whole)).view({1})}));
}

}  // namespace cleanfold::trainers
