#include "trainers/loop/bucketed_all_reduce.hpp"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>

namespace cleanfold::trainers {
namespace {

// The bucket boundaries, in eighths of the gradient buffer. The backward pass starts at the end of the
// buffer. No computation overlaps the all-reduce of the first layers, so their bucket is small.
constexpr std::array<std::int64_t, 5> bounds = {8, 4, 2, 1, 0};

}  // namespace

BucketedAllReduce::BucketedAllReduce(ProcessGroup& process_group, const FlatParameters& parameters)
    : process_group_(process_group), gradients_(parameters.gradients()) {
  using torch::autograd::variable_list;
  for (const auto& [parameter, offset] : parameters.offsets()) {
    // The gradient accumulator runs once per pass, after all uses of its parameter. Autograd holds it only
    // weakly, so remove_hooks_ keeps it alive.
    const auto accumulator = torch::autograd::impl::grad_accumulator(parameter.tensor);
    const auto hook = accumulator->add_post_hook(std::make_unique<torch::autograd::utils::LambdaPostHook>(
        [this, index = offsets_.size()](const variable_list& outputs, const variable_list&) {
          mark_complete(index);
          return outputs;
        }));
    remove_hooks_.emplace_back([accumulator, hook] { accumulator->del_post_hook(hook); });
    offsets_.push_back(offset);
  }
  offsets_.push_back(gradients_.numel());
}

BucketedAllReduce::~BucketedAllReduce() {
  for (const auto& remove : remove_hooks_) remove();
}

void BucketedAllReduce::expect_last_pass() {
  complete_.assign(remove_hooks_.size(), false);
}

void BucketedAllReduce::mark_complete(std::size_t parameter) {
  if (parameter >= complete_.size()) return;
  complete_[parameter] = true;
  while (!complete_.empty() && complete_.back()) complete_.pop_back();
  start_buckets_from(offsets_[complete_.size()]);
}

void BucketedAllReduce::start_buckets_from(std::int64_t offset) {
  const auto bound = [&](std::size_t index) { return gradients_.numel() * bounds.at(index) / 8; };
  for (; started_ + 1 < bounds.size() && bound(started_ + 1) >= offset; ++started_)
    process_group_.start_all_reduce(gradients_.slice(0, bound(started_ + 1), bound(started_)));
}

void BucketedAllReduce::finish() {
  start_buckets_from(0);
  process_group_.finish_all_reduces();
  complete_.clear();
  started_ = 0;
}

}  // namespace cleanfold::trainers
