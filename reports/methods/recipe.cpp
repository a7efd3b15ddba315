#include "reports/methods/recipe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::reports {
namespace {

using S = const Candidate&;

std::string percent(double share) {
  return fmt::format("{:.4g}%", 100 * share);
}

std::string inputs(S s) {
  const settings::Settings::Data& data = s.data;
  if (!data.array.empty()) return "the samples were the rows of " + data.array.filename().string();
  if (!data.features.empty() && s.recipe.covariates.empty())
    return "the features were " + list_some(data.features);
  if (!data.ignore.empty() && !s.recipe.features.empty())
    return "the features left out " + list_some(data.ignore);
  return data.input.empty()
             ? ""
             : fmt::format("the samples were the files {}\"{}\"",
                           data.input.find('{') == std::string::npos ? "in the column " : "", data.input);
}

std::string covariates(S s) {
  if (s.recipe.covariates.empty()) return "";
  return fmt::format(
      "the columns {} were filled in, one-hot encoded and standardised from each fold's training part, and "
      "joined "
      "the image's features through a hidden layer",
      in_words(s.data.features));
}

std::string bags(S s) {
  if (!s.data.bags) return "";
  return fmt::format(
      "the samples of each group formed a bag, pooled by gated attention{}",
      s.bag_size() == INT_MAX
          ? ""
          : fmt::format(" (up to {} drawn at random in each training step, and all in scoring)",
                        s.bag_size()));
}

std::string sampling(S s) {
  return s.train.balances_samples() ? "samples were drawn so that each class was equally frequent" : "";
}

std::string missing_labels(S s) {
  return s.data.missing == "ignore" ? "missing and uncertain labels were left out of the loss and the scores"
                                    : "";
}

std::string preprocessing(S s) {
  const settings::Settings::Preprocess& p = s.preprocess;
  std::vector<std::string> steps;
  if (p.channels) steps.emplace_back(*p.channels == 1 ? "read as grey" : "read as RGB");
  if (!p.spacing.empty()) steps.push_back(fmt::format("resampled to {} mm", fmt::join(p.spacing, " × ")));
  const auto windows = p.window.values();
  for (std::size_t channel = 0; channel < windows.size(); ++channel) {
    if (windows[channel].empty()) continue;
    steps.push_back(fmt::format("clipped to [{}]{}", fmt::join(windows[channel], ", "),
                                windows.size() > 1 ? fmt::format(" in channel {}", channel) : ""));
  }
  if (!p.size.empty()) {
    steps.push_back(fmt::format("{} to {}", p.fit == "resize" ? "resized" : "centrally cropped or padded",
                                fmt::join(p.size, " × ")));
  }
  if (p.crop && s.data.task->has_masks) steps.emplace_back("cropped to their values other than 0");
  return steps.empty() ? "" : "samples were " + in_words(steps);
}

std::string normalized(const std::string& mode) {
  if (mode == "none") return "not normalised";
  if (mode == "foreground") {
    return "clipped to the 0.5th and 99.5th percentile of the foreground in each fold's training part, and "
           "normalised with its statistics";
  }
  return fmt::format("normalised {}", mode == "train"      ? "with statistics of each fold's training part"
                                      : mode == "sample"   ? "with each sample's own statistics"
                                      : mode == "imagenet" ? "with ImageNet's statistics"
                                                           : "as the pretrained weights expect");
}

std::string normalization(S s) {
  std::vector<std::string> channels;
  for (const std::string& mode : s.preprocess.normalize.each)
    channels.push_back(fmt::format("channel {} was {}", channels.size(), normalized(mode)));
  if (channels.empty()) return "inputs were " + normalized(s.preprocess.normalize.all);
  return fmt::format("{}", fmt::join(channels, "; "));
}

std::string network(S s) {
  std::string text = "the network was " + settings::architecture_of(s).describe(s.model);
  if (!s.recipe.exported) return text;
  const std::map<std::string, std::string>& versions = s.recipe.exported->versions;
  if (const auto library = versions.find(s.recipe.exported->network.value("library", ""));
      library != versions.end() && s.model.file.empty())
    text += ' ' + library->second;
  std::vector<std::string> arguments;
  const Json args = Json::parse(s.model.args.json);
  for (const auto& [name, value] : args.items())
    arguments.push_back(name + " = " + settings::toml_value(value));
  return arguments.empty() ? text : text + ", with " + in_words(arguments);
}

std::string dropout(S s) {
  return s.model.dropout > 0 && settings::architecture_of(s).built_in
             ? fmt::format("the dropout probability was {}", s.model.dropout)
             : "";
}

std::string initial_weights(S s) {
  const settings::Settings::Model& m = s.model;
  std::string own = "were random";
  if (s.recipe.brings_weights()) {
    own = "were the file's";
    if (m.reinitialize.any()) own += ", drawn anew for " + in_words(m.reinitialize.names);
  }
  if (m.pretrained.empty()) return "the initial weights " + own;
  const std::filesystem::path path = m.pretrained;
  std::filesystem::path named = path.filename();
  // For weights from a fold, include the folders that name the run and the arm.
  const bool of_a_fold = named == "model.safetensors" || named.string().starts_with("fold-");
  for (auto above = path.parent_path();
       of_a_fold && above.has_filename() && std::distance(named.begin(), named.end()) < 4;
       above = above.parent_path())
    named = above.filename() / named;
  const std::string source = m.pretrained.starts_with("hf://") ? m.pretrained : named.string();
  if (settings::backbone_of(s).has_encoder && m.backbone.empty())
    return "the encoder and the decoder started from " + source;
  return fmt::format("the backbone{} started from {}, and the other weights {}",
                     m.backbone.empty() ? "" : " (" + m.backbone + ")", source, own);
}

std::string backbone(S s) {
  if (s.model.freeze) return "the backbone was frozen";
  return s.train.backbone_lr ? fmt::format("the backbone's learning rate was {}", *s.train.backbone_lr) : "";
}

std::string loss(S s) {
  std::string text = s.data.task->loss;
  std::vector<std::string> extras;
  const settings::WordOrNumbers& weights = s.train.class_weights;
  if (s.data.task->has_units) {
    if (s.recipe.standardizes_targets()) text += " of standardised targets";
  } else {
    if (weights.word == "balanced")
      extras.emplace_back("classes balanced by their counts in the training part");
    if (weights.word.empty())
      extras.push_back(fmt::format("class weights {}", fmt::join(weights.numbers, ", ")));
    if (s.train.focal_gamma > 0)
      extras.push_back(fmt::format("focal weights (gamma {})", s.train.focal_gamma));
    if (s.train.label_smoothing > 0)
      extras.push_back(fmt::format("label smoothing of {}", s.train.label_smoothing));
  }
  if (s.data.task->has_masks && s.train.deep_supervision) extras.emplace_back("deep supervision");
  if (s.data.task->has_masks && s.train.batch_dice) extras.emplace_back("the Dice taken over the batch");
  if (!extras.empty()) text += " with " + in_words(extras);
  if (s.recipe.exported && s.recipe.exported->has_loss) return "the loss was the network's own";
  return settings::architecture_of(s).built_in || s.recipe.exported
             ? "the loss was " + text
             : "the loss was the network's own if it has one, else " + text;
}

std::string duration(S s) {
  if (!s.train.has_any_step()) return "the network was scored without training";
  std::string length = s.train.steps ? count_of(*s.train.steps, "step") : count_of(s.train.epochs, "epoch");
  if (s.train.epoch_steps) length += fmt::format(" ({} to an epoch)", count_of(*s.train.epoch_steps, "step"));
  return fmt::format(
      "training ran for {}{} {}, in {}", s.train.patience ? "up to " : "", length,
      s.is_graph() ? "on the whole graph" : fmt::format("with batches of {}", s.train.batch_size),
      s.train.precision == "fp32" ? "fp32" : s.train.precision + " mixed precision");
}

std::string accumulation(S s) {
  return s.train.accumulate > 1 && !s.is_graph()
             ? fmt::format("each batch was split into {} passes", s.train.accumulate)
             : "";
}

std::string patches(S s) {
  if (!s.data.task->has_masks) return "";
  return fmt::format(
      "each case gave one patch{} in each pass over the training part, {} of them placed on the foreground, "
      "and was scored with windows that overlap by at least {}",
      s.train.patch.empty() ? "" : fmt::format(" of {}", fmt::join(s.train.patch, " × ")),
      percent(s.train.foreground), percent(s.train.overlap));
}

std::string mask_inference(S s) {
  if (!s.data.task->has_masks) return "";
  std::vector<std::string> steps;
  if (s.predict.mirror && !s.augment.flip.empty())
    steps.emplace_back("predictions were averaged over the flips that training used");
  if (s.predict.largest_component == "always")
    steps.emplace_back("only the largest component of each class was kept");
  if (s.predict.chooses_components()) {
    steps.push_back(
        fmt::format("only the largest component of a class was kept if that raised its Dice on a validation "
                    "split of {} of the fold's training part",
                    percent(s.folds.validation_fraction)));
  }
  return in_words(steps);
}

std::string optimizer(S s) {
  const settings::Settings::Train& t = s.train;
  const std::string own = t.optimizer == "sgd"
                              ? fmt::format("SGD ({}momentum {}", t.nesterov ? "Nesterov " : "", t.momentum)
                              : fmt::format("{} (betas {}, eps {}", t.optimizer == "adam" ? "Adam" : "AdamW",
                                            fmt::join(t.betas, " and "), t.eps);
  return fmt::format("the optimizer was {}, weight decay {})", own, t.weight_decay.value_or(0));
}

std::string learning_rate(S s) {
  const settings::Settings::Train& t = s.train;
  std::vector<std::string> changes;
  if (t.warmup_epochs > 0)
    changes.push_back(
        fmt::format("a linear warm-up over {} epoch{}", t.warmup_epochs, t.warmup_epochs == 1 ? "" : "s"));
  if (t.schedule == "cosine") changes.emplace_back("cosine decay to 0");
  if (t.schedule == "poly") changes.push_back(fmt::format("polynomial decay to 0 (power {})", t.poly_power));
  if (t.schedule == "step")
    changes.push_back(
        fmt::format("a factor of {} after every {}", t.step_factor, count_of(t.step_epochs, "epoch")));
  return fmt::format("the learning rate was {} {}", t.lr,
                     changes.empty() ? "throughout" : "with " + in_words(changes));
}

std::string clipping(S s) {
  return s.train.clip_norm ? fmt::format("gradients were clipped to a norm of {}", *s.train.clip_norm) : "";
}

std::string augmentation(S s) {
  const settings::Settings::Augment& a = s.augment;
  std::vector<std::string> kinds;
  const auto add = [&](bool is_used, const char* kind, const std::string& words) {
    if (!is_used) return;
    const auto given = a.probability.find(kind);
    kinds.push_back(
        words + (given == a.probability.end() ? "" : fmt::format(" (with probability {})", given->second)));
  };
  add(!a.flip.empty(), "flip",
      "flips along " + in_words(a.flip) +
          (a.keep_sides && s.data.task->has_masks
               ? " (except where a class kept to one side in the training part)"
               : ""));
  add(a.crop < 1, "crop", "crops to at least " + percent(a.crop) + " of each side");
  add(a.rotate > 0, "rotate",
      fmt::format("rotations of up to {}°{}", a.rotate,
                  a.plane == "y-x" ? "" : " in the " + a.plane + " plane"));
  add(a.tilt > 0, "tilt", fmt::format("rotations about x and y of up to {}°", a.tilt));
  add(a.scale > 0, "scale", "zooms of up to " + percent(a.scale));
  add(a.shift > 0, "shift", "shifts of up to " + percent(a.shift));
  add(a.elastic > 0, "elastic", "elastic deformations of up to " + percent(a.elastic) + " of each side");
  add(a.blur > 0, "blur", fmt::format("Gaussian blur with a deviation of up to {} px", a.blur));
  add(a.low_resolution > 1, "low_resolution",
      fmt::format("resolutions up to {} times coarser", a.low_resolution));
  add(a.brightness > 0, "brightness", fmt::format("changes of brightness of up to {}", a.brightness));
  add(a.contrast > 0, "contrast", "changes of contrast of up to " + percent(a.contrast));
  add(a.gamma > 1, "gamma", fmt::format("gamma from {:.2g} to {}", 1 / a.gamma, a.gamma));
  add(a.noise > 0, "noise", fmt::format("Gaussian noise of deviation {}", a.noise));
  return kinds.empty() ? "there was no augmentation"
                       : "training samples were augmented with random " + in_words(kinds);
}

std::string fraction(S s) {
  return s.folds.train_fraction < 1 ? percent(s.folds.train_fraction) +
                                          " of each training part was used, rounded to whole groups and to "
                                          "at least one of each class"
                                    : "";
}

std::string selection(S s) {
  const settings::Settings::Train& t = s.train;
  if (!s.validates() && s.metrics.threshold.needs_validation()) {
    return fmt::format("{} of the training part was set aside for validation, and the last epoch was scored",
                       percent(s.folds.validation_fraction));
  }
  if (!s.validates()) return "the last epoch was scored";
  return fmt::format(
      "{} of the training part was set aside for validation, {}and the {} was scored",
      percent(s.folds.validation_fraction),
      t.patience ? fmt::format("training stopped after {} without a better validation {}, ",
                               count_of(*t.patience, "epoch"), metric_in_words(t.monitor))
                 : "",
      t.select == "best" ? "epoch with the best validation " + metric_in_words(t.monitor) : "last epoch");
}

std::string batch_norm(S s) {
  const settings::Settings::Model& m = s.model;
  const std::string text = "recomputed from up to 50 training batches before the network was scored";
  if (!settings::architecture_of(s).built_in)
    return "the running statistics of any trained BatchNorm layer were " + text;
  if (!settings::backbone_of(s).has_batch_norm || (m.freeze && m.backbone.empty())) return "";
  return "the running statistics of the trained BatchNorm layers were " + text;
}

Clause if_trained(const Clause& clause) {
  return [clause](S s) { return s.train.has_any_step() ? clause(s) : ""; };
}

}  // namespace

const std::vector<Clause>& recipe_clauses() {
  static const std::vector<Clause> clauses = {inputs,
                                              missing_labels,
                                              preprocessing,
                                              normalization,
                                              network,
                                              covariates,
                                              bags,
                                              if_trained(dropout),
                                              initial_weights,
                                              if_trained(backbone),
                                              fraction,
                                              duration,
                                              if_trained(accumulation),
                                              if_trained(sampling),
                                              if_trained(patches),
                                              if_trained(loss),
                                              if_trained(optimizer),
                                              if_trained(learning_rate),
                                              if_trained(clipping),
                                              if_trained(augmentation),
                                              if_trained(batch_norm),
                                              if_trained(selection),
                                              mask_inference};
  return clauses;
}

std::string metric_in_words(const std::string& metric) {
  if (metric.starts_with("group_"))
    return metric_in_words(metric.substr(metric.find('_') + 1)) + " over groups";
  static const std::map<std::string, std::string> names = {{"auc", "AUC"},
                                                           {"average_precision", "average precision"},
                                                           {"balanced_accuracy", "balanced accuracy"},
                                                           {"brier", "Brier score"},
                                                           {"mcc", "Matthews' correlation"},
                                                           {"ppv", "PPV"},
                                                           {"npv", "NPV"},
                                                           {"dice", "Dice"},
                                                           {"f1", "F1"},
                                                           {"hd95", "HD95"},
                                                           {"iou", "IoU"},
                                                           {"lesion_f1", "lesion-wise F1"},
                                                           {"nsd", "NSD"},
                                                           {"kappa", "quadratically weighted kappa"},
                                                           {"mae", "MAE"},
                                                           {"r2", "R²"},
                                                           {"rmse", "RMSE"}};
  const auto name = names.find(metric);
  return name == names.end() ? metric : name->second;
}

std::string in_words(const std::vector<std::string>& items, const std::string& conjunction) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), conjunction, items.back());
}

}  // namespace cleanfold::reports
