#include "trainers/loop/running_statistics.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/operators/norm_hook.hpp"

namespace cleanfold::trainers {
namespace {

struct Estimate {
  at::Tensor buffer;
  bool trained = false;
  at::Tensor value;  // over this member's passes so far
  double weight = 0;
  double total_weight = 0;
  const Estimate* mean = nullptr;  // for a BatchNorm variance, the matching mean
};

// Normalising a small batch by its own statistics, as PyTorch's update_bn does, gives the next layer
// different inputs than in scoring. With batches of 4, a ResNet then scores at chance on its own training
// data. So the statistics are pooled over all passes.
void pool_batch_norm(const NormCall& call, Estimate& mean, Estimate& variance) {
  const auto values = static_cast<double>(call.input.numel()) / static_cast<double>(mean.value.numel());
  variance.weight = mean.weight += values;
  variance.mean = &mean;
  const double share = values / mean.weight;
  const auto [own_mean, own_variance] = at::batch_norm_update_stats(call.input, {}, {}, 0);
  const at::Tensor shift = own_mean - mean.value;
  variance.value.mul_(1 - share).add_(own_variance + (1 - share) * shift.square(), share);
  mean.value.add_(shift, share);
}

// Adds the pass to a trained layer's estimates, and makes BatchNorm normalise with those estimates.
// InstanceNorm was trained with each sample's own statistics, so it keeps using them, and stores their mean.
void redirect(NormCall& call, std::vector<Estimate>& estimates) {
  const auto find = [&](const at::Tensor& buffer) {
    return std::ranges::find_if(estimates,
                                [&](const Estimate& other) { return other.buffer.is_same(buffer); });
  };
  const auto mean = find(call.running_mean);
  const auto variance = find(call.running_var);
  if (mean == estimates.end() || variance == estimates.end() || !(mean->trained || variance->trained)) return;
  if (call.input.numel() <= call.running_mean.numel() && mean->weight == 0)
    return;  // one value has no variance
  call.running_mean = mean->value;
  call.running_var = variance->value;
  call.training = call.is_instance_norm;
  if (!call.is_instance_norm) return pool_batch_norm(call, *mean, *variance);
  const auto samples = static_cast<double>(call.input.size(0));
  variance->weight = mean->weight += samples;
  call.momentum = samples / mean->weight;
}

// Sets each buffer to the weighted mean of the members' values.
void store(std::vector<Estimate>& estimates, ProcessGroup& process_group) {
  std::vector<at::Tensor> pieces;  // for each buffer: its weighted sum, then its weight
  for (const Estimate& estimate : estimates) {
    const at::Tensor sum = estimate.value.to(at::kDouble) * estimate.weight;
    pieces.insert(pieces.end(), {sum, sum.new_full({1}, estimate.weight)});
  }
  at::Tensor sums = at::cat(pieces);
  process_group.all_reduce(sums);
  sums = sums.cpu();
  std::int64_t offset = 0;
  for (Estimate& estimate : estimates) {
    const std::int64_t size = estimate.buffer.numel();
    estimate.total_weight = sums[offset + size].item<double>();
    if (estimate.total_weight > 0)
      estimate.buffer.copy_(sums.narrow(0, offset, size) / estimate.total_weight);
    offset += size + 1;
  }
}

}  // namespace

RunningStatistics::RunningStatistics(Model& model, ProcessGroup& process_group)
    : model_(model), process_group_(process_group) {
  for (const auto& [name, tensor] : model.buffers()) {
    if (tensor.dim() == 1 && tensor.is_floating_point())
      buffers_.push_back({tensor, tensor.detach().clone()});
  }
}

void RunningStatistics::recompute(std::int64_t batches,
                                  const std::function<std::vector<Microbatch>(std::int64_t)>& microbatches_at,
                                  const std::function<void()>& after_pass) {
  const at::NoGradGuard no_grad;
  std::vector<Estimate> estimates;
  for (const auto& [live, initial] : buffers_)
    estimates.push_back({live, !live.equal(initial), at::zeros_like(live)});
  if (std::ranges::none_of(estimates, &Estimate::trained)) return;

  const NormHook hook([&](NormCall& call) { redirect(call, estimates); });
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    for (const Microbatch& microbatch : microbatches_at(batch)) {
      forward_pass(model_, microbatch, {});
      after_pass();
    }
  }
  store(estimates, process_group_);
  // The pooled variance needs the mean and the count of the whole process group, which are known only now.
  for (Estimate& estimate : estimates) {
    if (estimate.mean == nullptr) continue;
    estimate.value.add_((estimate.mean->value - estimate.mean->buffer).square());
    estimate.value.mul_(estimate.total_weight / (estimate.total_weight - 1));
  }
  store(estimates, process_group_);
}

}  // namespace cleanfold::trainers
