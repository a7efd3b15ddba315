#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "datasets/geometry/taps.hpp"
#include "planning/resolve.hpp"
#include "records/tuning.hpp"
#include "settings/grid.hpp"
#include "settings/schema.hpp"

namespace cleanfold {
namespace {

// The median case, rounded up so that most cases are one window, and cut down from its longest axis.
std::vector<int> default_patch(const std::vector<std::int64_t>& median_shape) {
  std::vector<int> patch;
  double positions = 1;
  for (std::size_t axis = 1; axis < median_shape.size(); ++axis)
    positions *= patch.emplace_back(
        static_cast<int>(median_shape[axis] < 8 ? median_shape[axis] : (median_shape[axis] + 7) / 8 * 8));
  while (positions > (patch.size() == 3 ? 128 * 128 * 128 : 512 * 512)) {
    int& longest = *std::ranges::max_element(patch);
    positions = positions / longest * (longest - 8);
    longest -= 8;
  }
  return patch;
}

std::string default_metric(const Samples& samples) {
  if (samples.task == Task::segmentation) return "dice";
  if (samples.task == Task::regression) return "rmse";
  return samples.task == Task::multilabel || samples.classes.size() == 2 ? "auc" : "accuracy";
}

void resolve_settings(Settings& s, const Dataset& data) {
  const Samples& samples = data.samples;
  const bool pretrained = !s.model.pretrained.empty();
  if (s.model.file.empty()) {
    resolve(s.model.arch, s.segments()                    ? "unet"
                          : s.is_graph()                  ? "gcn"
                          : data.layout.shape.size() >= 3 ? "resnet18"
                                                          : "mlp");
  }
  if (s.model.arch == "unet" && !pretrained) resolve(s.model.encoder, "plain");
  resolve(s.preprocess.normalize.all, pretrained ? "pretrained" : s.model.file.empty() ? "train" : "none");
  resolve(s.preprocess.fit, fit_of(s.preprocess) == Fit::resize ? "resize" : "crop_pad");
  resolve_training_defaults(s.train);
  resolve(s.metrics.primary, default_metric(samples));
  if (s.segments() && s.train.patch.empty()) s.train.patch = default_patch(data.median_shape);
  if (samples.positive >= 0) s.data.positive = samples.classes[samples.positive];
}

void check_against_data(const Arm& arm, const Dataset& data, Problems& problems) {
  const Settings& s = arm.settings;
  const Samples& samples = data.samples;
  const std::size_t axes = data.layout.shape.size() - 1;
  const auto require = [&](bool holds, const char* key, const std::string& message) {
    if (!holds) problems.error(arm.where(key) + ": " + message);
  };
  require(s.preprocess.normalize.all != "pretrained" || !s.model.pretrained.empty(), "preprocess.normalize",
          fmt::format(R"(arm "{}" has no model.pretrained; use "auto")", arm.name));
  require(s.preprocess.normalize.all != "imagenet" || axes >= 2, "preprocess.normalize",
          R"("imagenet" is for images, and the samples are rows of features; use "train")");
  const std::size_t modes = s.preprocess.normalize.each.size();
  require(modes == 0 || axes > 0, "preprocess.normalize",
          "rows of features have no channels; give one value");
  require(modes == 0 || axes == 0 || std::cmp_equal(modes, data.layout.shape[0]), "preprocess.normalize",
          fmt::format("expected a value for each of {}, found {}", count_of(data.layout.shape[0], "channel"),
                      modes));
  const WordOrNumbers& weights = s.train.class_weights;
  require(!weights.word.empty() || weights.numbers.size() == samples.classes.size(), "train.class_weights",
          fmt::format("expected one weight for each of the {} classes ({}), found {}", samples.classes.size(),
                      list_some(samples.classes), weights.numbers.size()));
  require(!s.segments() || s.train.patch.size() == axes, "train.patch",
          fmt::format("expected {} for these samples, found {}", axes == 3 ? "[z, y, x]" : "[y, x]",
                      toml_value(s.train.patch)));
  require(axes != 2 || std::ranges::count(s.augment.flip, "z") == 0, "augment.flip",
          R"(images have no axis "z"; remove it)");
  double positions =
      std::ceil(static_cast<double>(s.train.batch_size) / s.train.accumulate / s.run.devices_per_fold);
  for (const int length : s.train.patch) positions *= length;
  if (s.segments() && positions > 2e7) {
    problems.warn(fmt::format("{}: {} patches of {} will hardly fit one device; 2 is usual for volumes",
                              arm.where("train.batch_size"), s.train.batch_size,
                              fmt::join(s.train.patch, "x")));
  }
  const Settings plain = default_settings();
  for (const Declaration& declaration : declarations()) {
    const std::string& key = declaration.key();
    if (axes == 2 || axes == 3 || !key.starts_with("augment.") || key == "augment.noise") continue;
    require(declaration.field.get(s) == declaration.field.get(plain), key.c_str(),
            "it is for images and volumes; only augment.noise works on these samples");
  }
  const std::vector<std::string> metrics = metric_names(samples);
  for (const auto& [key, metric] :
       {std::pair("metrics.primary", s.metrics.primary), {"train.monitor", s.train.monitor}}) {
    require(std::ranges::count(metrics, metric) > 0, key,
            metric.starts_with("group_") && samples.groups.empty()
                ? metric + " needs groups; set data.group, or drop \"group_\""
                : fmt::format("{} has no {}; use one of {}", s.data.task, metric, list_some(metrics, 16)));
    if (!metric.starts_with("group_") || samples.groups.empty()) continue;
    if (const auto obstacle = why_groups_are_unscorable(samples))
      require(false, key, fmt::format(R"({} is undefined: {}; drop "group_")", metric, *obstacle));
  }
}

}  // namespace

void require_known_scale(const Arm& arm, const Dataset& data, const std::vector<const Recipe*>& begun,
                         Problems& problems) {
  const Settings::Model& model = arm.settings.model;
  const bool keeps_weights =
      !model.file.empty() && model.file.extension() != ".so" && !model.reinitialize.all;
  if (!keeps_weights || !model.pretrained.empty() || arm.settings.preprocess.normalize.all != "auto" ||
      data.layout.shape.size() < 3)
    return;
  const auto began_unscaled = [](const Recipe* recipe) {
    return !recipe->settings.model.file.empty() && recipe->settings.preprocess.normalize.all == "none";
  };
  if (std::ranges::any_of(begun, began_unscaled)) return;
  // Floats within a narrow span have been scaled by the user, or standardised.
  constexpr double widest_scaled_span = 32;
  const bool raw = data.layout.type != ElementType::float32 || data.layout.full_scale > 1;
  if (!raw && span_of(data) <= widest_scaled_span) return;
  problems.error(fmt::format(
      "{}: {} keeps its weights and does not say at what scale they expect the pixels, which here {}. Add "
      "one of these lines:\n"
      "  preprocess.normalize = \"imagenet\"  # pretrained on photographs, as in torchvision, most of timm, "
      "DINOv2\n"
      "  preprocess.normalize = \"train\"     # not trained yet, or trained on standardised data\n"
      "  preprocess.normalize = \"sample\"    # trained on images that were each standardised\n"
      "  preprocess.normalize = \"none\"      # the model scales its input itself",
      arm.where("model.file"), display_path(model.file),
      data.layout.full_scale > 1 ? fmt::format("run from 0 to {}", data.layout.full_scale)
                                 : "are in their files' units"));
}

void resolve_from_data(Arm& arm, const Dataset& data, Problems& problems) {
  std::vector<Arm> candidates = candidates_of(arm);
  for (Arm& candidate : candidates) {
    resolve_settings(candidate.settings, data);
    check_against_data(candidate, data, problems);
  }
  const Settings::Train asked = arm.settings.train;
  arm.settings = candidates.front().settings;
  // A default that follows a tuned setting is left for each candidate to resolve.
  if (arm.tune.empty()) return;
  if (arm.tune.front().contains("train.optimizer")) arm.settings.train.weight_decay = asked.weight_decay;
  if (arm.tune.front().contains("train.patience")) arm.settings.train.select = asked.select;
}

}  // namespace cleanfold
