#include "trainers/feed/bag_sampler.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "base/arithmetic.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t samples_in_a_pass = 256;
// BatchNorm on fewer would normalise a bag by itself in training, and by all bags in scoring.
constexpr std::size_t fewest_bags_in_a_pass = 4;

}  // namespace

Selection BagSampler::select(std::span<const int> rows, const std::optional<Seeds>& of_step) const {
  Selection selection{{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)}};
  std::vector<int> bag_of_sample;
  std::vector<at::Tensor> covariates;
  for (int bag = 0; bag < std::ssize(rows); ++bag) {
    std::vector<int> members = bags_.members_of(rows[bag]);
    if (covariates_.defined())
      covariates.push_back(covariates_.index_select(0, numbers_of(members, std::identity())).mean(0));
    if (of_step && members.size() > settings_.bag_size()) {
      Random(of_step->of("bag", members.front())).shuffle(members);
      members.resize(settings_.bag_size());
    }
    std::ranges::copy(members, std::back_inserter(selection.samples));
    bag_of_sample.resize(selection.samples.size(), bag);
  }
  checkpoints::TensorMap& named_inputs = selection.microbatch.named_inputs;
  named_inputs[bags_input] =
      numbers_of(bag_of_sample, std::identity()) == at::arange(std::ssize(rows)).unsqueeze(1);
  if (covariates_.defined()) named_inputs[covariates_input] = at::stack(covariates);
  return selection;
}

Microbatch BagSampler::for_scoring(std::span<const int> rows, Model& model, Precision precision) const {
  const Selection selection = select(rows, std::nullopt);
  const at::NoGradGuard no_grad;
  std::vector<at::Tensor> outputs;
  for (auto rest = std::span(selection.samples); !rest.empty(); rest = rest.subspan(outputs.back().size(0))) {
    const at::Tensor inputs = inputs_of(rest.first(std::min(samples_in_a_pass, rest.size())));
    const Autocast autocast(device_, precision);
    outputs.push_back(first_tensor(model.run(inputs, {})));
  }
  RawMicrobatch raw{selection.microbatch};
  send_to_device(raw);
  raw.microbatch.inputs = at::cat(outputs);
  raw.microbatch.inputs_are_outputs = true;
  return raw.microbatch;
}

// train.batch_size counts bags, so the batch is split as far as memory needs.
Batching BagSampler::batching(std::size_t rows) const {
  Batching batching = Sampler::batching(rows);
  const std::size_t each = std::min(bags_.largest(), settings_.bag_size());
  const std::size_t in_a_pass = std::max(fewest_bags_in_a_pass, samples_in_a_pass / each);
  const int devices = settings_.run.devices_per_fold;
  const auto passes = static_cast<int>(divide_up(static_cast<std::size_t>(batching.batch_size), in_a_pass));
  batching.microbatches = std::max(batching.microbatches, divide_up(passes, devices) * devices);
  return batching;
}

}  // namespace cleanfold::trainers
