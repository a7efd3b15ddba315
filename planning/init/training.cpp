#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "folds/units.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold {
namespace {

constexpr std::string_view pretrained_against_scratch = R"(
# The two arms may want different rates. This chooses one for each arm and fold, at the cost of more training:
# [tune]
# train.lr = [1e-3, 1e-4]

[arms.scratch]

[arms.pretrained]             # ImageNet weights, downloaded once; a .pth or .safetensors file works too
model.pretrained = "hf://timm/resnet18.a1_in1k"
)";

void guess_fold_count(const Dataset& data, Draft& draft) {
  const Samples& samples = data.samples;
  const std::size_t groups = number_groups(samples).names.size();
  const std::size_t units = groups > 0 ? groups : samples.size();
  const std::size_t usual = default_settings().folds.k;
  if (!data.supplied_folds.empty()) return;
  if (units >= usual || units < 2) {
    draft.set("folds.k", usual);
  } else {
    draft.set("folds.k", units, "there are only " + count_of(units, groups > 0 ? "group" : "sample"));
  }
}

// Few samples need more epochs to make as many steps.
void train_for(std::size_t steps, std::size_t samples, std::size_t batch, Draft& draft) {
  const std::size_t each_epoch = std::max<std::size_t>(1, samples * 4 / 5 / batch);
  const std::size_t epochs = std::clamp<std::size_t>((steps / each_epoch + 9) / 10 * 10, 10, 200);
  draft.set("train.epochs", epochs, fmt::format("guess: about {} steps for each fold", epochs * each_epoch));
  draft.set("train.batch_size", batch);
  draft.set("train.schedule", "cosine");
}

}  // namespace

std::string guess_training(const Dataset& data, Draft& draft) {
  const Settings settings = draft.settings();
  const std::size_t samples = data.samples.size();
  const bool volumes = data.layout.shape.size() > 3;
  guess_fold_count(data, draft);
  if (settings.is_graph()) {
    draft.set("model.arch", "gcn");
    draft.set("model.hidden", Json::array({64}));
    draft.set("model.dropout", 0.5);
    draft.set("train.epochs", 100, "one step each");
    draft.set("train.lr", 0.01);
    return "";
  }
  if (data.layout.shape.size() < 3) {
    draft.set("model.arch", "mlp");
    train_for(500, samples, 32, draft);
    return "";
  }
  if (!settings.segments()) {
    draft.set("model.arch", "resnet18", volumes ? "in 3-D; pretrained weights are inflated" : "");
    train_for(200, samples, volumes ? 4 : samples < 500 ? 16 : 32, draft);
    return std::string(pretrained_against_scratch);
  }
  draft.set("model.arch", "unet");
  train_for(1000, samples, volumes ? 2 : 8, draft);
  if (volumes) return "";
  draft.set("model.encoder", "resnet18");
  return std::string(pretrained_against_scratch);
}

}  // namespace cleanfold
