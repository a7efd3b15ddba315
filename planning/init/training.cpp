#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/spelling.hpp"
#include "folds/bags.hpp"
#include "folds/mixed_groups.hpp"
#include "planning/defaults.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view how_to_tune = R"(
# This would choose a rate for each arm and fold, at the cost of more training:
# [tune]
# train.lr = [3e-3, 1e-3, 3e-4]
)";

constexpr std::string_view how_to_pretrain = R"(
# To compare with pretrained weights, from a fold of another run or from nnU-Net, remove channels, strides,
# kernels and normalize above, so that they follow the weights. `check` then says what to set for both arms:
# [arms.scratch]
# [arms.pretrained]
# model.pretrained = "checkpoint_final.pth"
# For ImageNet's, give both arms model.encoder = "resnet18", and one "hf://timm/resnet18.a1_in1k".
)";

void guess_subgroups(const datasets::Dataset& data, Draft& draft) {
  const std::vector<std::string> usual =
      split("sex gender age site center centre hospital institution source scanner", ' ');
  std::vector<std::string> names;
  for (const auto& [name, cells] : data.other_columns) {
    if (std::ranges::count(usual, datasets::normalize_name(name)) == 0) continue;
    const std::size_t values = std::set(cells.begin(), cells.end()).size();
    const bool is_filled = 2 * std::ranges::count_if(cells, datasets::is_missing) < std::ssize(cells);
    const bool is_banded = 2 * std::ranges::count_if(cells, datasets::is_number) > std::ssize(cells);
    if (is_filled && values > 1 && (values <= 20 || is_banded)) names.push_back(name);
  }
  if (!names.empty()) draft.set("metrics.by", names, "guess: the arms are also scored within each value");
}

void suggest_clinical_inputs(const datasets::Dataset& data, Draft& draft) {
  const tasks::Samples& samples = data.samples;
  if (!data.features.empty() || samples.task->has_masks) return;
  std::vector<std::string> names = draft.settings().metrics.by;
  std::erase_if(
      names, [](const std::string& name) { return !ColumnFacts{.name = name}.is_named("age sex gender"); });
  if (!names.empty()) draft.suggest("data.features", names, "to give the network these columns too");
  if (samples.groups.empty()) return;
  if (folds::find_mixed_groups(samples).are_majority()) {
    draft.suggest("data.group_label", "any", "if one positive sample makes its group positive");
  } else if (const std::size_t groups = folds::Bags(samples).size(); samples.size() >= 3 * groups) {
    draft.suggest("data.bags", true,
                  fmt::format("if a group's label shows in only some samples; a pass then has 1/{} of the "
                              "steps, so raise epochs",
                              samples.size() / groups));
  }
}

}  // namespace

std::string guess_training(const datasets::Dataset& data, const Budget& budget, Draft& draft) {
  Fingerprint fingerprint = fingerprint_of(data);
  for (std::size_t from_end = 1; from_end < fingerprint.median_shape.size(); ++from_end) {
    std::int64_t& length = *(fingerprint.median_shape.end() - static_cast<std::ptrdiff_t>(from_end));
    length = std::llround(std::ceil(static_cast<double>(length) * draft.kept_shares.at(3 - from_end)));
  }
  const Proposal proposal = propose_training(draft.settings(), fingerprint, budget);
  for (const auto& [key, value, reason] : proposal.lines) draft.set(key, value, reason);
  draft.preface = proposal.estimate;
  guess_subgroups(data, draft);
  suggest_clinical_inputs(data, draft);
  if (data.samples.task->has_masks) return std::string(how_to_pretrain);
  if (proposal.arms.empty()) return "";
  draft.suggest("augment.flip", Json::array({"x"}),
                "if left and right do not matter; then flip = [] in the frozen arm");
  std::string text(how_to_tune);
  for (const Proposal::Arm& arm : proposal.arms) text += arm_text(arm);
  return text;
}

}  // namespace cleanfold::planning
