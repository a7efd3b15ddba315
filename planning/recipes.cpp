#include "planning/recipes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "datasets/cache/sample_cache.hpp"

namespace cleanfold::planning {
namespace {

using Lines = std::vector<Proposal::Line>;

constexpr double training_share = 0.8;
constexpr double validation_share = 0.15;
constexpr std::size_t units_to_spare = 300;  // from which a validation split is large enough to stop on
constexpr double fewest_epochs_to_stop = 10;
constexpr double fewest_image_steps = 200;
constexpr const char* imagenet_weights = "hf://timm/resnet18.a1_in1k";

double batches_in_a_pass(const Fingerprint& data, int batch, bool validates) {
  const double share = training_share * (validates ? 1 - validation_share : 1);
  return std::max(1.0, std::ceil(share * static_cast<double>(data.samples) / batch));
}

// In epochs, unless there would be too few of them to show a curve.
struct Length {
  double steps, pass;

  bool is_in_epochs() const { return steps >= 4 * pass; }
  int epochs() const { return is_in_epochs() ? static_cast<int>(std::lround(steps / pass)) : 10; }

  void write(Lines& lines, const std::string& reason) const {
    if (is_in_epochs()) {
      lines.push_back({"train.epochs", epochs(), fmt::format("about {} steps{}", epochs() * pass, reason)});
    } else {
      const auto each = static_cast<int>(std::ceil(steps / epochs()));
      lines.insert(lines.end(), {{"train.steps", each * epochs(), "under four passes" + reason},
                                 {"train.epoch_steps", each}});
    }
  }
};

void propose_stopping(bool stops_early, const Length& length, Lines& lines) {
  if (!stops_early) return;
  lines.push_back({"train.patience", std::max(5, length.epochs() / 2),
                   "the epoch with the best validation loss is scored"});
  lines.push_back({"folds.validation_fraction", validation_share});
}

// Returns whether the threshold needs a validation split.
bool propose_threshold(const settings::Settings& settings, const Fingerprint& data, Lines& lines) {
  constexpr double fewest_cases = 10;
  const bool has_threshold = settings.data.task->has_several_labels || !data.positive.empty();
  if (!has_threshold || !(data.rarest_share < 0.35)) return false;
  const double cases =
      data.rarest_share * static_cast<double>(data.units()) * training_share * validation_share;
  if (cases < fewest_cases) {
    lines.push_back({"metrics.threshold", "prevalence",
                     "0.5 would miss a rare class, and there are too few cases to choose on"});
    return false;
  }
  lines.push_back({"metrics.threshold", "youden", "0.5 would miss a rare class; or { sensitivity = 0.9 }"});
  lines.push_back({"folds.validation_fraction", validation_share});
  return true;
}

void propose_augmentation(const settings::Settings& settings, const Fingerprint& data, Lines& lines) {
  const bool has_units = !settings.preprocess.window.empty() || data.is_pet_in_suv;
  lines.insert(lines.end(),
               {{"augment.rotate", 10, has_units ? "no change of intensity, as CT and PET have units" : ""},
                {"augment.scale", 0.15, "remove it if the label depends on sizes"},
                {"augment.shift", 0.08}});
  if (!has_units) lines.insert(lines.end(), {{"augment.brightness", 0.2}, {"augment.contrast", 0.2}});
}

// The time of a ResNet-18's training step. For a core it is fitted to measurements with AVX2, and for a GPU
// it assumes 20 TFLOP/s.
struct StepTime {
  StepTime(const Fingerprint& data, const Budget& budget) {
    const bool is_volume = data.axes > 2;
    const double speed = std::pow(std::max(1, budget.cores / 5), 0.7);
    fixed = budget.gpu_bytes > 0 ? 0.005 : (is_volume ? 0.15 : 0.05) / speed;
    for_each_position = (budget.gpu_bytes > 0 ? 1.1e-8 : 2.3e-6 / speed) * (is_volume ? 0.45 : 1);
  }

  double of(int batch, const std::vector<std::int64_t>& size) const {
    return fixed + for_each_position * batch * static_cast<double>(datasets::elements_in(size));
  }

  double fixed, for_each_position;
};

// Shrinks the longer side, down to 64, until a step takes at most `seconds`.
std::vector<std::int64_t> affordable_size(const std::vector<std::int64_t>& wanted, const StepTime& time,
                                          int batch, double seconds) {
  std::vector<std::int64_t> size = wanted;
  const std::int64_t longest = std::ranges::max(wanted);
  for (std::int64_t side = (longest - 1) / 8 * 8; side >= 64 && time.of(batch, size) > seconds; side -= 8) {
    for (std::size_t axis = 0; axis < size.size(); ++axis)
      size[axis] = std::max<std::int64_t>(8, (wanted[axis] * side / longest + 4) / 8 * 8);
  }
  return size;
}

// `shared` are the lines for all arms.
Proposal::Arm frozen_arm(const Fingerprint& data, int batch, bool validates, const Lines& shared) {
  const double pass = batches_in_a_pass(data, batch, validates);
  Lines lines = {{"model.pretrained", imagenet_weights},
                 {"model.freeze", true},
                 {"model.dropout", 0.3},
                 {"train.lr", 3e-3}};
  const bool counts_steps = std::ranges::count(shared, "train.steps", &Proposal::Line::key) > 0;
  const double steps = std::max(300.0, 10 * pass);
  lines.push_back(
      {counts_steps ? "train.steps" : "train.epochs", std::lround(counts_steps ? steps : steps / pass)});
  Json no_augmentation = Json::object();
  for (const Proposal::Line& line : shared) {
    if (line.key.starts_with("augment.")) no_augmentation[line.key.substr(line.key.find('.') + 1)] = 0;
    if (line.key == "train.label_smoothing") lines.push_back({line.key, 0});
  }
  lines.push_back({"augment", no_augmentation, "so the features are computed once"});
  return {"frozen", "only a new last layer is trained", lines};
}

}  // namespace

void propose_for_rows(const settings::Settings& settings, const Fingerprint& data, Proposal& proposal) {
  constexpr int batch = 32;
  Lines& lines = proposal.lines;
  const bool has_classes = settings.data.task->has_classes;
  // Noise would shrink a regression's slopes, so that stops early instead.
  const bool stops_early = !has_classes && data.units() >= units_to_spare;
  const double pass = batches_in_a_pass(data, batch, propose_threshold(settings, data, lines) || stops_early);
  const Length length{std::clamp(500.0, 20 * pass, 200 * pass), pass};
  length.write(lines, "");
  propose_stopping(stops_early, length, lines);
  lines.insert(lines.end(),
               {{"train.batch_size", batch}, {"train.schedule", "cosine"}, {"train.weight_decay", 0.05}});
  if (!has_classes) return;
  const double noise = 0.5 * std::min(1.0, std::sqrt(500 / static_cast<double>(data.units())));
  lines.insert(lines.end(),
               {{"augment.noise", std::round(100 * noise) / 100, "against overfitting; less with more data"},
                {"model.dropout", 0.3}});
}

void propose_for_images(const settings::Settings& settings, const Fingerprint& data, const Budget& budget,
                        Proposal& proposal) {
  Lines& lines = proposal.lines;
  const bool on_gpu = budget.gpu_bytes > 0;
  const int batch = data.axes > 2 ? 4 : data.samples < 500 ? 16 : 32;
  const double seconds = 60 * budget.minutes.value_or(on_gpu ? 60 : 2);
  const StepTime time(data, budget);
  const std::vector wanted(data.shape.begin() + 1, data.shape.end());
  const bool can_shrink =
      data.axes == 2 && settings.preprocess.spacing.empty() && settings.data.array.empty();
  const auto size = can_shrink ? affordable_size(wanted, time, batch, seconds / fewest_image_steps) : wanted;
  if (size != wanted)
    lines.push_back(
        {"preprocess.size", size,
         fmt::format("y, x: what the time allows; the data suits [{}]", fmt::join(wanted, ", "))});

  // Without a validation split nothing stops a network from memorising, so it trains briefly.
  const double step = time.of(batch, size);
  const double affordable = std::max(seconds / step, budget.minutes ? 20 : fewest_image_steps);
  const double validated_pass = batches_in_a_pass(data, batch, true);
  constexpr double validation_cost = 1.35;  // BatchNorm's statistics are recomputed for each epoch
  const bool stops_early = data.units() >= units_to_spare &&
                           affordable >= validation_cost * fewest_epochs_to_stop * validated_pass;
  const bool validates = propose_threshold(settings, data, lines) || stops_early;
  const double pass = batches_in_a_pass(data, batch, validates);
  const double enough = std::max(fewest_image_steps, (stops_early ? 60 : 10) * pass);
  const Length length{std::min({enough, affordable / (stops_early ? validation_cost : 1), 200 * pass}), pass};
  length.write(lines, length.steps < enough ? ": what the time allows" : "");
  propose_stopping(stops_early, length, lines);
  propose_augmentation(settings, data, lines);
  lines.insert(lines.end(), {{"train.batch_size", batch},
                             {"train.weight_decay", 0.05},
                             {"train.schedule", "cosine"},
                             {"train.warmup_epochs", std::ceil(std::min(length.epochs(), 20) / 2.0) / 5}});
  if (settings.data.task->is_exclusive) {
    // More would give a rare class several times its true probability.
    const double smoothing =
        std::min(0.1, std::round(50 * data.rarest_share * static_cast<double>(data.outputs)) / 100);
    lines.push_back({"train.label_smoothing", smoothing, "against overconfidence"});
  }

  Lines fine_tuned = {{"model.pretrained", imagenet_weights}};
  if (length.is_in_epochs()) {
    fine_tuned.push_back({"train.epochs", (length.epochs() + 1) / 2, "it needs half as long"});
  } else {
    fine_tuned.push_back({"train.steps", std::lround(length.steps / 2), "it needs half as long"});
  }
  proposal.arms = {
      {"scratch", "", {}},
      {"pretrained", "ImageNet weights, downloaded once; a .pth or .safetensors file works too", fine_tuned},
      frozen_arm(data, batch, validates, lines)};
  lines.push_back({"metrics.reference", "scratch", "the other arms are compared with it"});
  proposal.estimate = fmt::format(
      "Planned for {}, where a fold from scratch takes about {}. For longer training or larger images, give "
      "`init` "
      "--minutes{}.",
      on_gpu ? "a GPU that sustains 20 TFLOP/s" : "this CPU",
      format_seconds(length.steps * step * (stops_early ? validation_cost : 1)),
      on_gpu ? "" : "; to plan for a cluster's GPU, --gpu-gb");
}

}  // namespace cleanfold::planning
