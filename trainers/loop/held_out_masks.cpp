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

std::int64_t fullest_slice(const at::Tensor& truth) {
  std::vector<std::ptrdiff_t> counts;
  for (const at::Tensor& slice : truth.unbind()) {
    counts.push_back(std::ranges::count_if(bytes_of(slice), [](std::uint8_t number) {
      return number != 0 && number != datasets::ignored_class;
    }));
  }
  return std::ranges::max_element(counts) - counts.begin();
}

// The mask's nearest values at these positions of the sample, which are given for each axis. 0 in its
// padding.
at::Tensor mask_at(const PredictedMask& mask, const datasets::Placement& placement,
                   const std::vector<at::Tensor>& positions) {
  at::Tensor values = view_of(mask.classes.data(), placement.original, at::kByte);
  for (std::int64_t axis = 0; axis < values.dim(); ++axis) {
    const std::int64_t length = placement.original[axis];
    const at::Tensor centres = (2 * (positions[axis] - placement.offset[axis]) + 1) * length;
    const at::Tensor indices = centres.div(2 * placement.stretched[axis], "floor");
    values = values.index_select(axis, indices.clamp(0, length - 1));
    values.index_fill_(axis, ((indices < 0) | (indices >= length)).nonzero().flatten(), 0);
  }
  return values;
}

double mean_dice_of(const tasks::Samples& samples, const std::vector<double>& values) {
  const double dice = tasks::value_of(samples.task->score(samples, {{0}, values}), "dice");
  return std::isnan(dice) ? 1 : dice;
}

}  // namespace

HeldOutMasks::HeldOutMasks(const Fold& fold)
    : fold_(fold),
      staged_(fs::path(fold.job.staging) / "masks"),
      stems_(folds::mask_stems(fold.run.samples)) {
  fs::create_directory(staged_);
}

void HeldOutMasks::add(std::size_t index, const PredictedMask& mask, const std::vector<double>& values) {
  const int row = fold_.rows.held_out[index];
  const datasets::MaskFile file = fold_.sources.masks->encode(row, mask.classes);
  write_atomically(staged_ / (stems_[row] + file.extension), file.bytes);
  if (!fold_.process_group->leads()) return;
  if (index * previews_of_each_kind >= spread_.size() * fold_.rows.held_out.size()) {
    spread_.push_back(preview(row, mask));
    return;
  }
  const double dice = mean_dice_of(fold_.run.samples, values);
  if (worst_.size() == previews_of_each_kind && dice >= worst_.rbegin()->first) return;
  worst_.emplace(dice, preview(row, mask));
  if (worst_.size() > previews_of_each_kind) worst_.erase(std::prev(worst_.end()));
}

Json HeldOutMasks::preview(int row, const PredictedMask& mask) const {
  at::Tensor image = view_of(fold_.sources.cache, row);
  at::Tensor truth = view_of(fold_.sources.masks->prepared(row).data(), image.sizes().slice(1), at::kByte);
  std::vector<at::Tensor> positions;
  if (truth.dim() == 3) {
    const std::int64_t index = fullest_slice(truth);
    positions.push_back(at::full({1}, index, at::kLong));
    image = image.select(1, index);
    truth = truth[index];
  }
  const std::int64_t step = divide_up(std::max(truth.size(0), truth.size(1)), preview_side);
  for (const std::int64_t length : truth.sizes()) positions.push_back(at::arange(0, length, step, at::kLong));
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
          {"prediction", as_list(mask_at(mask, fold_.sources.masks->placement(row), positions))}};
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
