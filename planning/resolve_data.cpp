#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "planning/resolve.hpp"
#include "settings/architectures.hpp"
#include "settings/grid.hpp"
#include "settings/schema.hpp"
#include "tasks/segmentation.hpp"

namespace cleanfold::planning {
namespace {

// For a metric of another task that reads the same labels.
std::string hint_at_task(const std::string& metric, const tasks::Task& present) {
  for (const tasks::Task* task : tasks::all_tasks()) {
    if (task != &present && task->target == present.target && std::ranges::count(task->metrics, metric) > 0)
      return fmt::format(R"(, or set data.task = "{}")", task->name);
  }
  return "";
}

void check_against_data(const settings::Arm& arm, const datasets::Dataset& data, Problems& problems) {
  const settings::Settings& s = arm.settings;
  const tasks::Samples& samples = data.samples;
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
  const settings::WordOrNumbers& weights = s.train.class_weights;
  require(!weights.word.empty() || weights.numbers.size() == samples.classes.size(), "train.class_weights",
          fmt::format("expected one weight for each of the {} classes ({}), found {}", samples.classes.size(),
                      list_some(samples.classes), weights.numbers.size()));
  require(!s.data.task->has_masks || s.train.patch.size() == axes, "train.patch",
          fmt::format("expected {} for these samples, found {}", axes == 3 ? "[z, y, x]" : "[y, x]",
                      settings::toml_value(s.train.patch)));
  require(axes != 2 || std::ranges::count(s.augment.flip, "z") == 0, "augment.flip",
          R"(images have no axis "z"; remove it)");
  require(axes != 2 || s.augment.tilt == 0, "augment.tilt",
          "images can only turn in their plane; use augment.rotate");
  require(axes != 2 || s.augment.plane == "y-x", "augment.plane", R"(images have no axis "z"; remove it)");
  for (const auto& [key, sizes] :
       {std::pair("model.strides", s.model.strides), {"model.kernels", s.model.kernels}}) {
    require(!settings::backbone_of(s).has_encoder ||
                std::ranges::all_of(sizes, [&](const std::vector<int>& size) { return size.size() == axes; }),
            key,
            fmt::format("expected {} for each stage, found {}", axes == 3 ? "[z, y, x]" : "[y, x]",
                        settings::toml_value(sizes)));
  }
  if (const std::size_t given = s.metrics.tolerance.numbers.size(); s.data.task->has_masks && given > 1) {
    std::vector<std::string> names;
    for (const tasks::Region& region : tasks::scored_regions(samples)) names.push_back(region.name);
    require(given == names.size(), "metrics.tolerance",
            fmt::format("expected one number, or one for each of {}, found {}", list_some(names), given));
  }
  const settings::ThresholdRule& threshold = s.metrics.threshold;
  const std::string found = fmt::format("needs two classes, found {}; remove it", samples.classes.size());
  require(threshold.is_default() || tasks::has_threshold(samples), "metrics.threshold", found);
  const bool has_order = samples.labels.empty() || samples.positive >= 0 || s.data.task->is_ordered;
  for (const auto& [key, is_set, needs_order] :
       {std::tuple("data.group_label", samples.group_rules.any_positive, true),
        {"metrics.group_prediction", samples.group_rules.takes_max, true},
        {"metrics.threshold", threshold.on_groups, false}}) {
    require(!is_set || !samples.groups.empty(), key, "needs groups; set data.group");
    require(!is_set || !needs_order || has_order, key, found + R"(, or set data.task = "ordinal")");
  }
  if (const auto obstacle = threshold.on_groups ? folds::why_groups_are_unscorable(samples) : std::nullopt)
    require(false, "metrics.threshold", *obstacle + R"(; drop "group_", or set data.group_label = "any")");
  const settings::Settings plain = settings::default_settings();
  for (const settings::Declaration& declaration : settings::declarations()) {
    const std::string& key = declaration.key();
    if (axes == 2 || axes == 3 || !key.starts_with("augment.") || key == "augment.noise" ||
        key == "augment.probability")
      continue;
    require(declaration.field.get(s) == declaration.field.get(plain), key.c_str(),
            "it is for images and volumes; only augment.noise works on these samples");
  }
  std::vector<std::string> metrics = folds::metric_names(samples);
  std::erase_if(metrics,
                [&choices = settings::find_declaration("metrics.primary")->choices](const auto& name) {
                  return std::ranges::count(choices, name) == 0;  // those of one class
                });
  for (const auto& [key, metric] :
       {std::pair("metrics.primary", s.metrics.primary), {"train.monitor", s.train.monitor}}) {
    require(std::ranges::count(metrics, metric) > 0, key,
            metric.starts_with("group_") && samples.groups.empty()
                ? metric + " needs groups; set data.group, or drop \"group_\""
                : fmt::format("{} has no {}; use one of {}{}", s.data.task->name, metric,
                              list_some(metrics, 16), hint_at_task(metric, *s.data.task)));
    if (!metric.starts_with("group_") || samples.groups.empty()) continue;
    if (const auto obstacle = folds::why_groups_are_unscorable(samples))
      require(false, key, fmt::format(R"({} is undefined: {}; drop "group_")", metric, *obstacle));
  }
}

}  // namespace

void require_known_scale(const settings::Arm& arm, const datasets::Dataset& data,
                         const std::vector<const records::Recipe*>& begun, records::Recipe& recipe,
                         Problems& problems) {
  const settings::Settings::Model& model = arm.settings.model;
  if (!model.pretrained.empty()) return;
  recipe.settings.preprocess.normalize.all = "none";
  if (data.layout.shape.size() < 3) return;
  const auto began_unscaled = [](const records::Recipe* before) {
    return !settings::architecture_of(before->settings).built_in &&
           before->settings.preprocess.normalize.all == "none";
  };
  if (std::ranges::any_of(begun, began_unscaled)) return;
  // Floats in a narrow range have already been scaled or standardised by the user.
  constexpr double widest_scaled_span = 32;
  const bool raw = data.layout.type != datasets::ElementType::float32 || data.layout.full_scale > 1;
  if (!raw && datasets::span_of(data) <= widest_scaled_span) return;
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

void resolve_from_data(settings::Arm& arm, const datasets::Dataset& data, Problems& problems) {
  const Fingerprint fingerprint = fingerprint_of(data);
  std::vector<settings::Arm> candidates = settings::candidates_of(arm);
  for (settings::Arm& candidate : candidates) {
    resolve_defaults(candidate.settings, fingerprint);
    check_against_data(candidate, data, problems);
  }
  const settings::Settings::Train asked = arm.settings.train;
  arm.settings = candidates.front().settings;
  // A default that follows a tuned setting is left for each candidate to resolve.
  if (arm.tune.empty()) return;
  if (arm.tune.front().contains("train.optimizer")) arm.settings.train.weight_decay = asked.weight_decay;
  if (arm.tune.front().contains("train.patience")) arm.settings.train.select = asked.select;
}

}  // namespace cleanfold::planning
