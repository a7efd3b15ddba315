#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "settings/architectures.hpp"
#include "settings/experiment.hpp"
#include "settings/schema.hpp"

namespace cleanfold::settings {
namespace {

void warn_if_unused(const Experiment& experiment, const std::string& key, const std::string& origin,
                    Problems& problems) {
  const Declaration& declaration = *find_declaration(key);
  bool reaches_an_arm = false;
  for (const Arm& arm : experiment.arms) {
    const auto winner = arm.origins.find(key);
    if (winner == arm.origins.end()) continue;
    if (winner->second == "--set" && origin != "--set") return;  // overridden on purpose
    if (winner->second != origin) continue;
    if (declaration.used_by(arm.settings)) return;
    reaches_an_arm = true;
  }
  problems.warn(fmt::format("{}: no arm uses {}: {}", origin, key,
                            reaches_an_arm ? "it is used only " + declaration.used.text
                                           : "every arm overrides it, or a grid does"));
}

void warn_about_scaler(const Arm& arm, Problems& problems) {
  const Settings::Scaler& scaler = arm.settings.scaler;
  // Once the loss scale is at its highest usable value, each growth costs this many skipped steps.
  const double skips = std::ceil(std::log(scaler.growth_factor) / -std::log(scaler.backoff_factor));
  const double share = skips / (skips + scaler.growth_interval);
  if (scaler.growth_factor <= 4 && share <= 0.02) return;
  problems.warn(
      fmt::format("{} = {}, with scaler.growth_interval = {} and scaler.backoff_factor = {}: each growth of "
                  "the loss scale will overflow and cost up to {} skipped steps, {:.1f}% of training, which "
                  "hides real faults. Remove these settings to get PyTorch's 2.0, 2000 and 0.5",
                  arm.where("scaler.growth_factor"), scaler.growth_factor, scaler.growth_interval,
                  scaler.backoff_factor, skips, 100 * share));
}

void check_stages(const Arm& arm, Problems& problems) {
  const Settings::Model& model = arm.settings.model;
  for (const auto& [key, count] : {std::pair("model.strides", model.strides.size()),
                                   {"model.kernels", model.kernels.size()},
                                   {"model.blocks", model.blocks.size()}}) {
    if (count == 0 || count == model.channels.size()) continue;
    problems.error(fmt::format("{}: expected an entry for each of the {} of model.channels, found {}",
                               arm.where(key), count_of(model.channels.size(), "stage"), count));
  }
  if (!model.strides.empty() && std::ranges::count(model.strides.front(), 2) > 0) {
    problems.error(
        arm.where("model.strides") +
        ": the first stage has the mask's resolution, so its strides are 1; for a coarser one, raise "
        "preprocess.spacing");
  }
  for (const std::vector<int>& kernel : model.kernels) {
    if (std::ranges::any_of(kernel, [](int size) { return size % 2 == 0; }))
      problems.error(
          fmt::format("{}: expected odd sizes, found {}", arm.where("model.kernels"), toml_value(kernel)));
  }
}

// For the settings that only some tasks can use.
void check_task_rules(const Settings& s, const auto& require) {
  const tasks::Task& task = *s.data.task;
  const auto only_if = [&](bool is_set, bool suits, const char* key) {
    require(!is_set || suits, key, fmt::format(R"(data.task = "{}" cannot use it; remove it)", task.name));
  };
  only_if(!s.data.features.empty(), !task.has_masks, "data.features");
  only_if(s.data.bags, !task.has_masks, "data.bags");
  only_if(s.group_rules().any_positive, task.classifies_samples, "data.group_label");
  only_if(s.group_rules().takes_max, !task.has_masks, "metrics.group_prediction");
  only_if(!s.metrics.threshold.is_default(), task.classifies_samples, "metrics.threshold");
  only_if(s.train.focal_gamma > 0, task.classifies_samples && !task.is_ordered, "train.focal_gamma");
  only_if(s.train.balances_samples(), task.classifies_samples && task.is_exclusive, "train.sampling");
  require(!s.is_graph() || !s.data.bags, "data.bags", "the nodes of a graph cannot be pooled; remove it");
  require(!s.is_graph() || !s.train.balances_samples(), "train.sampling",
          "every step has the whole graph; use train.class_weights");
  require(
      !s.train.balances_samples() || s.train.class_weights.word != "balanced", "train.sampling",
      R"(train.class_weights = "balanced" would balance the classes a second time; remove one of the two)");
}

}  // namespace

void check_rules(const Arm& arm, Problems& problems) {
  const Settings& s = arm.settings;
  const auto require = [&](bool holds, const char* key, const std::string& message) {
    if (!holds) problems.error(arm.where(key) + ": " + message);
  };
  require(!s.data.path.empty(), "data.path", "not set; add a [data] section with path = \"cases.csv\"");
  require(s.data.array.empty() || s.data.input.empty(), "data.array",
          "data.input gives the samples as well; remove one of the two");
  check_task_rules(s, require);
  const Settings::Preprocess& steps = s.preprocess;
  require(steps.size.size() != 1 && steps.size.size() <= 3, "preprocess.size",
          fmt::format("expected [y, x] or [z, y, x], found {}", toml_value(steps.size)));
  require(steps.spacing.size() != 1 && steps.spacing.size() <= 3, "preprocess.spacing",
          fmt::format("expected [y, x] or [z, y, x], found {}", toml_value(steps.spacing)));
  require(steps.size.empty() || steps.spacing.empty() || steps.size.size() == steps.spacing.size(),
          "preprocess.spacing",
          fmt::format("expected a number for each axis of preprocess.size = {}, found {}",
                      toml_value(steps.size), toml_value(steps.spacing)));
  for (const std::vector<double>& window : steps.window.values()) {
    require(window.empty() || (window.size() == 2 && window[0] < window[1]), "preprocess.window",
            fmt::format("expected [low, high], not level and width, such as [-1000, 400], found {}",
                        toml_value(window)));
  }
  for (const std::string& mode : steps.normalize.each) {
    require(mode == "train" || mode == "foreground" || mode == "sample" || mode == "none",
            "preprocess.normalize",
            fmt::format(R"(expected "train", "foreground", "sample" or "none" for each channel, found {})",
                        toml_value(mode)));
  }
  require(s.data.task->has_masks || std::ranges::count(steps.normalize.values(), "foreground") == 0,
          "preprocess.normalize", R"("foreground" needs masks; use "train", with preprocess.window for CT)");
  require(is_encoding(s.data.encoding), "data.encoding",
          fmt::format(R"(expected an encoding such as "utf-8", "windows-1252" or "gbk", found {})",
                      toml_value(s.data.encoding)));
  require(s.preprocess.channels != 2, "preprocess.channels", "expected 1 (grey) or 3 (RGB), found 2");
  require(s.data.group_pattern.empty() || (s.data.group.column.empty() && !s.data.group.declined),
          "data.group_pattern", "data.group is set as well; remove one of the two");
  require(!s.folds.leave_one_group_out || !s.data.group.column.empty() || !s.data.group_pattern.empty(),
          "folds.leave_one_group_out", "needs groups; set data.group to their column, or data.group_pattern");
  require(!s.folds.leave_one_group_out || s.folds.column.empty(), "folds.leave_one_group_out",
          "folds.column gives the folds as well; remove one of the two");
  require(s.folds.file.empty() || (s.folds.column.empty() && !s.folds.leave_one_group_out), "folds.file",
          "folds.column or folds.leave_one_group_out gives the folds as well; remove one of the two");
  require(s.data.label.names.size() == 1 || s.data.task->has_target_columns, "data.label",
          R"(several columns need data.task = "multilabel" or "regression")");
  require(!s.is_graph() || (s.data.input.empty() && !s.data.task->has_masks), "data.edges",
          "a graph's nodes are the rows of a table of features; remove data.input and segmentation, or the "
          "edges");
  require(!s.is_graph() || s.run.devices_per_fold == 1, "run.devices_per_fold",
          "a graph is one batch, which cannot be split over devices; use 1");
  require(s.train.patch.size() != 1 && s.train.patch.size() <= 3, "train.patch",
          fmt::format("expected [y, x] or [z, y, x], found {}", toml_value(s.train.patch)));
  for (const std::string& axis : s.augment.flip) {
    require(axis == "x" || axis == "y" || axis == "z", "augment.flip",
            fmt::format(R"(expected "x", "y" or "z", found {})", toml_value(axis)));
  }
  for (const auto& entry : s.augment.probability) {
    const std::vector<std::string> kinds = {"flip",     "crop",    "rotate", "tilt",           "scale",
                                            "shift",    "elastic", "blur",   "low_resolution", "brightness",
                                            "contrast", "gamma",   "noise"};
    require(std::ranges::count(kinds, entry.first) > 0, "augment.probability",
            fmt::format("no kind {}{}; there are {}", toml_value(entry.first),
                        did_you_mean(entry.first, kinds), list_some(kinds, kinds.size())));
  }
  if (backbone_of(s).has_encoder) check_stages(arm, problems);
  require(!architecture_of(s).has_stages || !s.model.channels.empty(), "model.channels",
          "expected at least one width, such as [16, 32, 64]");
  require(s.train.betas.size() == 2, "train.betas", "expected two numbers, such as [0.9, 0.999]");
  require(!s.train.nesterov || s.train.optimizer != "sgd" || s.train.momentum > 0, "train.nesterov",
          "needs momentum; set train.momentum, such as 0.9");
  require(s.train.accumulate <= s.train.batch_size, "train.accumulate",
          fmt::format("a batch of {} cannot be split into {} passes; train.batch_size is the whole batch",
                      s.train.batch_size, s.train.accumulate));
  require(s.scaler.min_scale <= s.scaler.init_scale, "scaler.init_scale",
          fmt::format("{} is below scaler.min_scale, {}; raise it", s.scaler.init_scale, s.scaler.min_scale));
}

void warn_about_settings(const Experiment& experiment, Problems& problems) {
  for (const auto& [key, origin] : experiment.written) warn_if_unused(experiment, key, origin, problems);
  for (const Arm& arm : experiment.arms) {
    const Settings& s = arm.settings;
    if (s.train.precision == "fp16") warn_about_scaler(arm, problems);
    if (s.model.freeze && s.model.pretrained.empty() && s.model.file.empty()) {
      problems.warn(fmt::format("{}: arm \"{}\" has no model.pretrained, so random weights are frozen",
                                arm.where("model.freeze"), arm.name));
    }
    if (!s.train.steps && s.train.epochs > 0 && s.train.warmup_epochs > s.train.epochs) {
      problems.warn(fmt::format("{}: longer than the {} epochs of training, so train.lr is never reached",
                                arm.where("train.warmup_epochs"), s.train.epochs));
    }
    if (s.train.steps > 0 && s.train.warmup_epochs * s.train.epoch_steps.value_or(1) > s.train.steps) {
      problems.warn(
          fmt::format("{}: longer than the {} steps of training, so train.lr is never reached; lower it or "
                      "train.epoch_steps",
                      arm.where("train.warmup_epochs"), s.train.steps.value_or(0)));
    }
  }
}

}  // namespace cleanfold::settings
