#pragma once

#include <climits>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tasks/task.hpp"

namespace cleanfold::settings {

/// A column's name, or `false` for "there is none".
struct ColumnOrFalse {
  std::string column;
  bool declined = false;
};

/// `true` for all, or a list of names.
struct AllOrNames {
  bool all = false;
  std::vector<std::string> names;

  bool any() const { return all || !names.empty(); }
};

/// A word, or a list of numbers.
struct WordOrNumbers {
  std::string word;
  std::vector<double> numbers;
};

struct MaskValues {
  std::vector<std::string> values;    // whole numbers, or colours as "#rrggbb" in lower case
  std::vector<std::string> segments;  // segment names, as stored in the mask files

  bool empty() const { return values.empty() && segments.empty(); }
};

/// An entry of data.classes or data.regions.
struct MaskClass {
  std::string name;
  MaskValues mask_values;
  std::vector<int> parts;  // with data.overlapping: the classes whose overlap this is. It has no key
};

/// Class names. A number in the list is converted to text.
struct ClassList {
  std::vector<std::string> names;
};

/// One name, or a list of them.
struct OneOrMore {
  std::vector<std::string> names;
};

/// One number, or a list of them.
struct OneOrMoreNumbers {
  std::vector<double> numbers;
};

/// The value of metrics.threshold.
struct ThresholdRule {
  enum class Kind { fixed, prevalence, youden, sensitivity, specificity };

  Kind kind = Kind::fixed;
  double value = tasks::default_threshold;  // the threshold itself, or the rate to reach
  bool on_groups = false;                   // it is chosen on the predictions for groups

  bool is_default() const { return kind == Kind::fixed && value == tasks::default_threshold; }
  bool needs_validation() const { return kind != Kind::fixed && kind != Kind::prevalence; }
};

/// Keyword arguments for a Python function.
struct Arguments {
  std::string json = "{}";  // an object with sorted keys
};

/// One value for all channels, or a list with one for each.
template <class T>
struct PerChannel {
  T all;  // empty if there is a list
  std::vector<T> each;

  const T& of(std::size_t channel) const { return each.empty() ? all : each.at(channel); }
  std::vector<T> values() const { return each.empty() ? std::vector<T>(1, all) : each; }
  bool empty() const { return all.empty() && each.empty(); }
  bool operator==(const PerChannel&) const = default;

  template <class Json>
  friend void to_json(Json& json, const PerChannel& value) {
    json = value.each.empty() ? Json(value.all) : Json(value.each);
  }
  template <class Json>
  friend void from_json(const Json& json, PerChannel& value) {
    value = {};
    if (json.is_array() && !json.empty() && !json.front().is_number())
      json.get_to(value.each);
    else
      json.get_to(value.all);
  }
};

/// The settings of one arm. Each member's path is its key; declare_*.cpp give its default, range and
/// meaning. Empty text, an empty list and an empty optional mean "not set". Paths are absolute.
struct Settings {
  std::int64_t seed;

  struct Data {
    std::filesystem::path path, array, edges, test;
    const tasks::Task* task;
    std::string encoding, sheet, input, missing, positive, id, group_pattern, group_label;
    OneOrMore label;
    ClassList order;
    std::vector<MaskClass> classes, regions;
    bool overlapping, bags;
    MaskValues ignore_label;
    ColumnOrFalse group;
    std::vector<std::string> features, ignore;
  } data;

  struct Preprocess {
    std::vector<double> spacing;
    PerChannel<std::vector<double>> window;
    std::vector<int> size;
    std::string fit;
    PerChannel<std::string> normalize;
    std::optional<int> channels;
    bool crop;
    // Internal, with no key. They make new data match the data that a run was trained on.
    bool allows_any_size = false;  // as in a task with masks
    bool follows_a_run = false;    // so advice on setting up a run is left out
    bool raw_radiographs = false;  // the run began when radiographs were read raw
    // White level of colour and ultrasound DICOM: 255 or 65535, or 0 to follow the deepest bit depth.
    double picture_white = 0;

    /// Whether preprocessing makes the samples' intensity units irrelevant.
    bool is_scale_free() const {
      for (const std::string& mode : normalize.values()) {
        if (mode != "sample") return false;
      }
      return window.empty();
    }
  } preprocess;

  struct Folds {
    int k, repeats;
    bool stratify, leave_one_group_out, final;
    std::string column, compatible;
    std::filesystem::path file;
    double validation_fraction, train_fraction;
  } folds;

  struct Augment {
    std::vector<std::string> flip;
    bool keep_sides;
    std::string plane;
    double crop, rotate, tilt, scale, shift, elastic, blur, low_resolution, brightness, contrast, gamma,
        noise;
    std::map<std::string, double> probability;  // by the name of a member above
  } augment;

  struct Model {
    std::string arch, encoder, variant, backbone, head, pretrained;
    std::filesystem::path file;
    Arguments args;
    std::vector<int> hidden, channels, blocks;
    std::vector<std::vector<int>> strides, kernels;
    double dropout;
    bool freeze, reuse_features;
    AllOrNames reinitialize;

    bool has_residual_encoder() const { return encoder == "residual"; }
    bool is_nnunets() const { return variant == "nnunet"; }
  } model;

  struct Train {
    int epochs, batch_size, accumulate, step_epochs;
    std::string optimizer, schedule, precision, select, monitor, sampling;
    double lr, momentum, eps, warmup_epochs, poly_power, step_factor, label_smoothing, focal_gamma;
    bool nesterov, deep_supervision, batch_dice;
    std::optional<double> backbone_lr, weight_decay, clip_norm;
    std::optional<int> steps, epoch_steps, patience, bag_size;
    std::vector<double> betas;
    WordOrNumbers class_weights;
    std::vector<int> patch;
    double foreground, overlap;

    bool has_any_step() const { return steps.value_or(epochs) > 0; }
    bool balances_samples() const { return sampling == "balanced"; }
    /// Whether the network is trained towards other probabilities than the classes really have.
    bool shifts_classes() const {
      return class_weights.word != "none" || balances_samples() || focal_gamma > 0;
    }
    /// Resolves defaults that depend on other train settings, and so may differ between [tune] candidates.
    void resolve_defaults() {
      if (select == "auto") select = patience ? "best" : "last";
      if (!weight_decay) weight_decay = optimizer == "adamw" ? 0.01 : 0;
    }
  } train;

  struct Predict {
    bool mirror;
    std::string largest_component;

    bool chooses_components() const { return largest_component == "auto"; }
  } predict;

  struct Scaler {
    double init_scale, growth_factor, backoff_factor, min_scale;
    int growth_interval;
  } scaler;

  struct Health {
    std::string anomaly, on_failure;
    int recoveries, replays, sample_steps;
    double divergence_factor;
  } health;

  struct Cpu {
    std::string kernels;
  } cpu;

  struct Cuda {
    bool deterministic, cudnn_benchmark, tf32, graphs, resident;
    std::string kernels;
  } cuda;

  struct Metrics {
    std::string primary, reference, group_prediction;
    ThresholdRule threshold;
    std::vector<std::string> by;
    std::optional<double> margin;
    OneOrMoreNumbers tolerance;
    double lesion_iou;
  } metrics;

  struct Audit {
    std::vector<std::string> ignore;
    bool saliency;
  } audit;

  struct Run {
    std::string device;
    std::optional<int> threads;
    int devices_per_fold, workers_per_device, retries;
    bool move_folds;
    double checkpoint_seconds, stall_seconds, lease_seconds;
    std::optional<double> blending_gb;
    std::filesystem::path cache_dir;
    std::string stage_dir;
  } run;

  struct Slurm {
    std::string partition, account, gpu_type, memory, time, launcher;
    int nodes, gpus, signal_seconds;
    std::optional<int> cpus, array_limit;
    std::vector<std::string> setup, options;
  } slurm;

  bool tuned = false;  // whether the arm has a [tune] grid; this has no key

  /// Whether the backbone is treated differently from the head.
  bool has_backbone() const {
    return !model.pretrained.empty() || model.freeze || train.backbone_lr.has_value();
  }
  bool is_graph() const { return !data.edges.empty(); }
  /// Whether each epoch is scored on a validation split, for early stopping or to choose the best epoch.
  bool validates() const { return train.patience.has_value() || train.select == "best"; }
  bool has_validation_split() const {
    return validates() || metrics.threshold.needs_validation() ||
           (data.task->has_masks && predict.chooses_components());
  }
  tasks::GroupRules group_rules() const {
    return {data.group_label == "any", metrics.group_prediction == "max"};
  }
  /// The most samples of a bag that one training step uses.
  std::size_t bag_size() const { return train.bag_size.value_or(model.freeze ? INT_MAX : 64); }
};

/// The settings of an experiment file that sets nothing.
Settings default_settings();

}  // namespace cleanfold::settings
