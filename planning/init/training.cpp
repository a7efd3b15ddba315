#include "planning/defaults.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view pretrained_against_scratch = R"(
# The two arms may want different rates. This chooses one for each arm and fold, at the cost of more training:
# [tune]
# train.lr = [1e-3, 1e-4]

[arms.scratch]

[arms.pretrained]             # ImageNet weights, downloaded once; a .pth or .safetensors file works too
model.pretrained = "hf://timm/resnet18.a1_in1k"
)";

constexpr std::string_view how_to_pretrain = R"(
# To compare with pretrained weights, from a fold of another run or from nnU-Net, remove channels, strides,
# kernels and normalize above, so that they follow the weights. `check` then says what to set for both arms:
# [arms.scratch]
# [arms.pretrained]
# model.pretrained = "checkpoint_final.pth"
# For ImageNet's, give both arms model.encoder = "resnet18", and one "hf://timm/resnet18.a1_in1k".
)";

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
  if (data.samples.task->has_masks) return std::string(how_to_pretrain);
  return std::string(proposal.has_pretrained_arm ? pretrained_against_scratch : "");
}

}  // namespace cleanfold::planning
