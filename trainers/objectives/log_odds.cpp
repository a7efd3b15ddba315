#include "trainers/objectives/log_odds.hpp"

#include <ATen/ATen.h>

#include "folds/log_odds.hpp"

namespace cleanfold {
namespace {

// Each class against the rest. The rest of the top class may be too small to be found by subtraction.
at::Tensor against_the_rest(const at::Tensor& logits) {
  const at::Tensor shifted = logits - logits.amax(1, /*keepdim=*/true);
  const at::Tensor top = shifted == 0;
  const at::Tensor is_sole_top = top & (top.sum(1, /*keepdim=*/true) == 1);
  const at::Tensor odds = shifted.exp();
  return shifted - at::where(is_sole_top, shifted.masked_fill(top, -HUGE_VAL).logsumexp(1, /*keepdim=*/true),
                             (odds.sum(1, /*keepdim=*/true) - odds).log());
}

at::Tensor bounded(const at::Tensor& log_odds) {
  return log_odds.clamp(-most_log_odds, most_log_odds);
}

}  // namespace

at::Tensor log_odds_of(Task task, const at::Tensor& logits) {
  if (!has_log_odds(task)) return at::empty({logits.size(0), 0}, logits.options().dtype(at::kDouble));
  const at::Tensor wide = logits.detach().to(at::kDouble);
  if (task == Task::multilabel) return bounded(wide);
  const at::Tensor log_odds = bounded(against_the_rest(wide));
  return log_odds.dim() > 2 ? mean_log_odds(log_odds.flatten(2), 2) : log_odds;
}

at::Tensor mean_log_odds(const at::Tensor& log_odds, std::int64_t axis) {
  return bounded(at::log_sigmoid(log_odds).logsumexp(axis) - at::log_sigmoid(-log_odds).logsumexp(axis));
}

}  // namespace cleanfold
