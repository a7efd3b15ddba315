#include "trainers/loop/held_out_masks.hpp"

#include <ATen/ATen.h>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t previews_of_each_kind = 6;
constexpr std::int64_t preview_side = 128;

Json as_list(const at::Tensor& values) {
  const at::Tensor plain = values.to(at::kByte).contiguous();
  return std::vector(bytes_of(plain).begin(), bytes_of(plain).end());
}

}  // namespace

HeldOutMasks::HeldOutMasks(const Fold& fold)
    : fold_(fold),
      staged_(fs::path(fold.job.staging) / "masks"),
      stems_(folds::mask_stems(fold.run.samples)) {
  fs::create_directory(staged_);
}

void HeldOutMasks::add(std::size_t index, const SlidingWindow& sliding_window, const at::Tensor& classes,
                       std::span<const double> counts) {
  const int row = fold_.rows.held_out[index];
  const datasets::MaskFile file = fold_.sources.masks->encode(row, bytes_of(classes));
  write_atomically(staged_ / (stems_[row] + file.extension), file.bytes);
  if (!fold_.process_group->leads()) return;
  if (index * previews_of_each_kind >= spread_.size() * fold_.rows.held_out.size()) {
    spread_.push_back(preview(row, sliding_window));
    return;
  }
  const double dice = mean_dice(counts);
  if (worst_.size() == previews_of_each_kind && dice >= worst_.rbegin()->first) return;
  worst_.emplace(dice, preview(row, sliding_window));
  if (worst_.size() > previews_of_each_kind) worst_.erase(std::prev(worst_.end()));
}

Json HeldOutMasks::preview(int row, const SlidingWindow& sliding_window) const {
  at::Tensor image = view_of(fold_.sources.cache, row);
  at::Tensor truth = view_of(fold_.sources.masks->prepared(row).data(), image.sizes().slice(1), at::kByte);
  std::int64_t index = 0;
  if (truth.dim() == 3) {
    index = ((truth > 0) & (truth != datasets::ignored_class))
                .count_nonzero({1, 2})
                .argmax()
                .item<std::int64_t>();
    image = image.select(1, index);
    truth = truth[index];
  }
  const std::int64_t step = divide_up(std::max(truth.size(0), truth.size(1)), preview_side);
  const auto thinned = [&](const at::Tensor& t) { return t.slice(-2, 0, {}, step).slice(-1, 0, {}, step); };
  const at::Tensor channels = thinned(image).to(at::kFloat);
  const at::Tensor grey = channels.size(0) == 3 ? channels.mean(0) : channels[0];
  const at::Tensor low = grey.quantile(0.01);
  const at::Tensor range = (grey.quantile(0.99) - low).clamp_min(1e-30);
  return {{"row", row},
          {"height", grey.size(0)},
          {"width", grey.size(1)},
          {"image", as_list(((grey - low) / range).clamp(0, 1) * 255)},
          {"truth", as_list(thinned(truth))},
          {"prediction", as_list(thinned(sliding_window.slice(index)))}};
}

void HeldOutMasks::publish() const {
  Json previews = spread_;
  for (const auto& entry : worst_) previews.push_back(entry.second);
  AtomicFile file(fold_.files.previews, fold_.job.staging);
  file.write(json_line(previews));
  file.publish();
  fs::rename(staged_, fold_.files.masks);
}

}  // namespace cleanfold::trainers
