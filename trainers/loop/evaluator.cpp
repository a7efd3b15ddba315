#include "trainers/loop/evaluator.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/device/range.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/loop/batches.hpp"

namespace cleanfold::trainers {

Evaluator::Evaluator(Fold& fold, TrainingState& state, Guard& guard, FrozenBody& frozen,
                     const std::vector<int>& rows, std::function<void()> after_pass)
    : fold_(fold),
      state_(state),
      guard_(guard),
      frozen_(frozen),
      rows_(rows),
      after_pass_(std::move(after_pass)),
      held_out_(&rows == &fold.rows.held_out),
      patches_(dynamic_cast<const PatchSampler*>(fold.sampler.get())),
      pass_size_(microbatch_size(fold.sampler->batching(rows.size()))),
      piece_size_(patches_ != nullptr ? 1 : pass_size_) {}

tasks::Outputs Evaluator::run() {
  const Timer timer(state_.timing.evaluation);
  const ProfilerRange range("evaluation");
  const auto width = static_cast<std::int64_t>(tasks::values_per_sample(fold_.run.samples));
  const std::int64_t log_odds = fold_.run.samples.task->classifies_samples ? width : 0;
  for (;;) {
    frozen_.update(&state_.timing.evaluation);
    if (patches_ != nullptr && held_out_ && !fold_.job.key.is_trial()) masks_.emplace(fold_);
    // Each member fills its own rows and leaves zeros elsewhere, so the sum scores every sample once.
    at::Tensor scores =
        at::zeros({std::ssize(rows_), width + 1 + log_odds}, at::device(fold_.device).dtype(at::kDouble));
    for (std::size_t index = 0; index * piece_size_ < rows_.size(); ++index) {
      if (!fold_.process_group->takes(index)) continue;
      const at::Tensor found = patches_ != nullptr ? score_case(index) : score_microbatch(index);
      scores.narrow(0, static_cast<std::int64_t>(index * piece_size_), found.size(0)).copy_(found);
    }
    fold_.process_group->all_reduce(scores);
    scores = scores.cpu();
    const at::Tensor bad = scores.isfinite().all(1).logical_not().nonzero();
    if (bad.numel() == 0) {
      if (masks_ && fold_.process_group->leads()) masks_->publish();
      return {rows_, values_of(scores.narrow(1, 0, width)), values_of(scores.select(1, width)),
              values_of(scores.narrow(1, width + 1, log_odds))};
    }
    guard_.handle_evaluation(culprit(bad[0][0].item<std::int64_t>() / piece_size_));
  }
}

Microbatch Evaluator::microbatch_at(std::size_t index, bool inputs_are_features) const {
  const auto rest = std::span(rows_).subspan(index * piece_size_);
  const auto rows = rest.first(std::min(piece_size_, rest.size()));
  Microbatch microbatch =
      inputs_are_features ? frozen_.prepare(frozen_.read(rows)) : fold_.sampler->whole(rows);
  microbatch.seed = fold_.seeds.of("evaluation", static_cast<std::int64_t>(index));
  return microbatch;
}

Output Evaluator::forward(const Microbatch& microbatch, std::size_t index) {
  const bool sampled = fold_.settings.health.sample_steps > 0 && held_out_ && index % 16 == 0;
  LayerSample sample(state_.health.layers, fold_.device);
  Output output;
  {
    const at::NoGradGuard no_grad;
    output = forward_pass(*fold_.model, microbatch,
                          guard_.pass_options(sampled ? &sample : nullptr, state_.timing.evaluation));
  }
  sample.enter(read_back(sample.figures()));
  after_pass_();
  return output;
}

// For each sample: its predictions, its loss and its log-odds.
at::Tensor Evaluator::score_microbatch(std::size_t index) {
  const Microbatch microbatch = microbatch_at(index, frozen_.applies());
  const Output output = forward(microbatch, index);
  const at::Tensor log_odds = fold_.objective->log_odds(output.logits);
  return at::cat({fold_.objective->score(*fold_.model, output, microbatch.targets).detach(), log_odds}, 1);
}

// The case's overlap_counts(), and the mean loss of its windows.
at::Tensor Evaluator::score_case(std::size_t index) {
  const int row = rows_[index];
  const datasets::MaskCache& truth = *fold_.sources.masks;
  SlidingWindow sliding_window(fold_.spec.outputs, fold_.sampler->grid_of(row), truth.placement(row),
                               fold_.settings, fold_.device);
  std::vector<at::Tensor> scores;
  patches_->slide_over(row, pass_size_, [&](auto windows, const Microbatch& microbatch) {
    const Output output = forward(microbatch, index);
    scores.push_back(fold_.objective->score(*fold_.model, output, microbatch.targets).detach());
    sliding_window.add(windows, output.logits);
  });
  const at::Tensor all = at::cat(scores).cpu();
  const at::Tensor classes = sliding_window.on_original_grid([&](const auto&...) { fold_.link.heartbeat(); });
  std::vector<double> values = overlap_counts(classes, truth.original(row), fold_.spec.outputs);
  if (masks_) masks_->add(index, sliding_window, classes, values);
  values.push_back(all.isfinite().all().item<bool>() ? all.select(1, -1).mean().item<double>() : NAN);
  return at::tensor(values, at::kDouble).unsqueeze(0);
}

// The microbatch with the non-finite output. For segmentation, the case's first such microbatch of windows.
Microbatch Evaluator::culprit(std::size_t index) {
  if (patches_ == nullptr) return microbatch_at(index, /*inputs_are_features=*/false);
  Microbatch last;
  bool found = false;
  patches_->slide_over(rows_[index], pass_size_, [&](auto, Microbatch microbatch) {
    if (found) return;
    found = !fold_.objective->score(*fold_.model, forward(microbatch, 1), microbatch.targets)
                 .isfinite()
                 .all()
                 .template item<bool>();
    last = std::move(microbatch);
  });
  return last;
}

}  // namespace cleanfold::trainers
