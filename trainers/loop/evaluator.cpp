#include "trainers/loop/evaluator.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "base/log.hpp"
#include "folds/bags.hpp"
#include "trainers/device/range.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/loop/batches.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t not_sampled = 1;  // an index for forward() whose layers are not sampled

}  // namespace

Evaluator::Evaluator(Fold& fold, TrainingState& state, Guard& guard, FrozenBody& frozen,
                     const std::vector<int>& rows, std::function<void(double)> after_pass)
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
    attention_ =
        at::zeros({fold_.settings.data.bags ? std::ssize(fold_.run.samples.ids) : 0}, scores.options());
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
      return {.rows = rows_,
              .values = values_of(scores.narrow(1, 0, width)),
              .losses = values_of(scores.select(1, width)),
              .log_odds = values_of(scores.narrow(1, width + 1, log_odds)),
              .attention = gather_attention()};
    }
    guard_.handle_evaluation(culprit(bad[0][0].item<std::int64_t>() / piece_size_));
  }
}

std::map<int, double> Evaluator::gather_attention() {
  std::map<int, double> of_row;
  if (attention_.numel() == 0) return of_row;
  fold_.process_group->all_reduce(attention_);
  const std::vector<double> weights = values_of(attention_.cpu());
  for (const int row : folds::Bags(fold_.run.samples).members_of(rows_)) of_row[row] = weights[row];
  return of_row;
}

Microbatch Evaluator::microbatch_at(std::size_t index, bool for_diagnosis) const {
  const auto rest = std::span(rows_).subspan(index * piece_size_);
  const auto rows = rest.first(std::min(piece_size_, rest.size()));
  Microbatch microbatch = for_diagnosis ? fold_.sampler->whole(rows)
                          : frozen_.applies()
                              ? frozen_.prepare(frozen_.read(rows))
                              : fold_.sampler->for_scoring(rows, *fold_.model, state_.precision);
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
  after_pass_(scored_);
  return output;
}

// For each sample: its predictions, its loss and its log-odds.
at::Tensor Evaluator::score_microbatch(std::size_t index) {
  const Microbatch microbatch = microbatch_at(index, /*for_diagnosis=*/false);
  const Output output = forward(microbatch, index);
  if (output.attention.defined()) {
    const at::Tensor members =
        numbers_of(fold_.sampler->select(microbatch.rows, std::nullopt).samples, std::identity());
    attention_.index_copy_(0, send(members, fold_.device), output.attention.to(at::kDouble));
  }
  const at::Tensor log_odds = fold_.objective->log_odds(output.logits);
  return at::cat({fold_.objective->score(*fold_.model, output, microbatch.targets).detach(), log_odds}, 1);
}

PredictedMask Evaluator::segment_case(
    std::size_t index, bool may_mirror,
    const std::function<void(const Microbatch&, const Output&, bool is_new)>& visit) {
  const auto progress = [&](double share) {
    scored_ = (static_cast<double>(index) + share) / static_cast<double>(rows_.size());
    after_pass_(scored_);
  };
  progress(0);
  const WindowedNetwork network{
      *patches_, fold_.settings,
      may_mirror && fold_.settings.predict.mirror ? fold_.inference->flips : std::vector<std::string>(),
      [&](const Microbatch& windows, bool is_new) {
        const Output output = forward(windows, is_new ? index : not_sampled);
        visit(windows, output, is_new);
        return output.logits.detach();
      }};
  return segment({&network, 1}, fold_.run.samples, fold_.recipe, rows_[index], fold_.device, progress);
}

// The case's Outputs::values, and the mean loss of its windows. Validation after an epoch saves the
// mirroring.
at::Tensor Evaluator::score_case(std::size_t index) {
  std::vector<at::Tensor> losses, checks;
  PredictedMask mask =
      segment_case(index, held_out_, [&](const Microbatch& windows, const Output& output, bool is_new) {
        checks.push_back(output.logits.detach().amax());
        if (is_new)
          losses.push_back(fold_.objective->sample_losses(*fold_.model, output, windows.targets).detach());
      });
  const tasks::Samples& samples = fold_.run.samples;
  mask.keep_largest_components(samples, fold_.inference->largest_component);
  std::vector<double> values = mask.measure(samples, fold_.sources.masks->original(rows_[index]),
                                            fold_.settings, [&] { after_pass_(scored_); });
  if (masks_) masks_->add(index, mask, values);
  values.push_back(
      at::stack(checks).isfinite().all().item<bool>() ? at::cat(losses).cpu().mean().item<double>() : NAN);
  return at::tensor(values, at::kDouble).unsqueeze(0);
}

std::vector<int> Evaluator::choose_components() {
  const Timer timer(state_.timing.evaluation);
  const std::vector<tasks::Region> regions = tasks::scored_regions(fold_.run.samples);
  const at::Tensor gains = at::zeros({std::ssize(rows_), std::ssize(regions)}, at::kDouble);
  for (std::int64_t index = 0; index < gains.size(0); ++index) {
    if (!fold_.process_group->takes(index)) continue;
    const PredictedMask mask = segment_case(index, /*may_mirror=*/true, [](const auto&...) {});
    const tasks::MaskComparison comparison(mask.classes, fold_.sources.masks->original(rows_[index]),
                                           mask.grid);
    for (std::int64_t region = 0; region < gains.size(1); ++region) {
      gains[index][region] = comparison.gain_of_largest_component(regions[region]);
      after_pass_(scored_);
    }
  }
  fold_.process_group->all_reduce(gains);
  std::vector<int> chosen;
  for (int region = 0; region < gains.size(1); ++region) {
    if (gains.select(1, region).sum().item<double>() <= 0) continue;
    chosen.push_back(region);
    log::info("only the largest component of {} is kept, which raises its Dice on the validation split",
              regions[region].name);
  }
  if (chosen.empty())
    log::info("all components are kept, as no Dice on the validation split rises otherwise");
  return chosen;
}

// The microbatch with the non-finite output. For segmentation, the case's first such microbatch of windows.
Microbatch Evaluator::culprit(std::size_t index) {
  if (patches_ == nullptr) return microbatch_at(index, /*for_diagnosis=*/true);
  Microbatch last;
  bool found = false;
  segment_case(index, held_out_, [&](const Microbatch& windows, const Output& output, bool) {
    if (found) return;
    const at::Tensor losses = fold_.objective->sample_losses(*fold_.model, output, windows.targets);
    found = !(losses.isfinite().all() & output.logits.amax().isfinite()).item<bool>();
    last = windows;
  });
  return last;
}

}  // namespace cleanfold::trainers
