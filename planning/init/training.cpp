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

}  // namespace

std::string guess_training(const datasets::Dataset& data, Draft& draft) {
  const Proposal proposal = propose_training(draft.settings(), fingerprint_of(data));
  for (const auto& [key, value, reason] : proposal.lines) draft.set(key, value, reason);
  return std::string(proposal.has_pretrained_arm ? pretrained_against_scratch : "");
}

}  // namespace cleanfold::planning
