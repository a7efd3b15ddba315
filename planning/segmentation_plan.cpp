#include "planning/segmentation_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/arithmetic.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "planning/unet_cost.hpp"

namespace cleanfold::planning {
namespace {

constexpr int widest_stage = 320;
constexpr double shortest_side = 4;  // of the lowest stage
constexpr double most_steps = 250'000;
constexpr double most_passes = 1000;    // over each position of the training part
constexpr int long_training = 20'000;   // steps, from which nnU-Net's optimizer and augmentation are used
constexpr double scoring_share = 0.25;  // of the time, at most
constexpr int epochs = 50;

// Two significant digits, rounded down.
int round_number(double value) {
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(value)) - 1));
  return static_cast<int>(std::floor(value / unit) * unit);
}

class SegmentationPlanner {
 public:
  SegmentationPlanner(settings::Settings settings, const Fingerprint& data, const Budget& budget)
      : s_(std::move(settings)),
        data_(data),
        budget_(budget),
        on_gpu_(budget.gpu_bytes > 0),
        is_volume_(data.axes == 3),
        shape_(data.median_shape.begin() + 1, data.median_shape.end()),
        spacing_(s_.preprocess.spacing),
        folds_(
            std::clamp<int>(static_cast<int>(data.groups > 0 ? data.groups : data.samples), 2, s_.folds.k)),
        workers_(on_gpu_ ? 1 : std::min(budget.cores, folds_)),
        threads_(budget.cores / workers_),
        seconds_(60 * budget.minutes.value_or(on_gpu_ ? 480 : 6)) {
    spacing_.resize(data.axes, 1);
    fit_network();
    if (on_gpu_ && training_bytes(s_, cost_, data_.outputs, on_gpu_) > budget.gpu_bytes) {
      throw InputError(
          fmt::format("even the smallest U-Net needs {} of a GPU; give a larger --gpu-gb, or 0 for the CPU",
                      format_bytes(std::llround(training_bytes(s_, cost_, data_.outputs, on_gpu_)))));
    }
    fit_batch();
    fit_scoring();
    const double spent = std::min(scoring_seconds(), scoring_share * seconds_);
    steps_ = round_number(std::max(1.0, std::min((seconds_ - spent) / step_seconds(), enough_steps())));
  }

  void write(Proposal& proposal) const {
    write_augmentation(proposal.lines);
    write_network(proposal.lines);
    write_training(proposal.lines);
    const double seconds = steps_ * step_seconds() + scoring_seconds();
    proposal.estimate = fmt::format(
        "Planned for {}. A fold takes about {} and {} of its memory{}. For another length, give `init` "
        "--minutes{}.",
        on_gpu_ ? "a GPU of " + format_bytes(std::llround(budget_.gpu_bytes))
                : fmt::format("this CPU, with {} for each fold", count_of(threads_, "core")),
        format_seconds(seconds),
        format_bytes(std::llround(training_bytes(s_, cost_, data_.outputs, on_gpu_))),
        on_gpu_ ? ", if it sustains 20 TFLOP/s" : "",
        on_gpu_ ? "" : "; to plan for a cluster's GPU, --gpu-gb");
  }

 private:
  // An axis is halved while it is long enough, and less than twice as coarse as the finest such axis. Its
  // kernel is 1 until it is that fine.
  void lay_out(const std::vector<double>& wanted, int width) {
    settings::Settings::Model& model = s_.model;
    model.channels = {};
    model.strides = model.kernels = {};
    std::vector<double> size = wanted;
    std::vector<double> spacing = spacing_;
    std::vector<int> stride(size.size(), 1);
    std::vector<int> total = stride;
    std::vector<int> kernel = stride;
    const auto is_long = [](double length) { return length >= 2 * shortest_side; };
    do {
      for (std::size_t axis = 0; axis < size.size(); ++axis) {
        size[axis] /= stride[axis];
        spacing[axis] *= stride[axis];
        total[axis] *= stride[axis];
      }
      model.strides.push_back(stride);
      model.channels.push_back(std::min(width << model.channels.size(), std::min(widest_stage, 10 * width)));
      double finest = std::ranges::max(spacing);
      for (std::size_t axis = 0; axis < size.size(); ++axis) {
        if (is_long(size[axis])) finest = std::min(finest, spacing[axis]);
      }
      for (std::size_t axis = 0; axis < size.size(); ++axis) {
        const bool is_fine = spacing[axis] < 2 * finest;
        if (is_fine && wanted[axis] > 1) kernel[axis] = 3;
        stride[axis] = is_fine && is_long(size[axis]) ? 2 : 1;
      }
      model.kernels.push_back(kernel);
    } while ((std::ranges::count_if(size, is_long) >= 2 || is_long(std::ranges::max(size) / 4)) &&
             model.channels.size() < (is_volume_ ? 6U : 7U));
    s_.train.patch.clear();
    for (std::size_t axis = 0; axis < size.size(); ++axis) {
      const double lowest = wanted[axis] < shape_[axis] ? std::round(size[axis]) : std::ceil(size[axis]);
      s_.train.patch.push_back(static_cast<int>(std::max(1.0, lowest)) * total[axis]);
    }
    cost_ = unet_cost(s_, data_.median_shape.front(), data_.outputs);
  }

  // Starts from the whole median case and nnU-Net's width. A CPU first gives up width, and a GPU first
  // context.
  void fit_network() {
    const double largest_patch = is_volume_ ? 3e6 : 640 * 640;
    const double smallest_patch = is_volume_ ? 32 * 32 * 32 : 96 * 96;
    s_.train.batch_size = is_volume_ ? 2 : 4;
    std::vector<double> wanted = shape_;
    for (int width = 32;;) {
      lay_out(wanted, width);
      if (is_affordable() && positions_in(wanted) <= largest_patch) return;
      const bool can_shrink = positions_in(wanted) > smallest_patch;
      if (positions_in(wanted) <= largest_patch && width > (can_shrink ? (on_gpu_ ? 32 : 16) : 8)) {
        width -= 8;
      } else if (can_shrink) {
        std::vector<double> extents;
        std::ranges::transform(wanted, spacing_, std::back_inserter(extents), [](double size, double step) {
          return size > shortest_side ? size * step : 0;
        });
        wanted[std::ranges::max_element(extents) - extents.begin()] *= 0.95;
      } else {
        return;
      }
    }
  }

  // What is left goes to the batch, up to a twentieth of the training part.
  void fit_batch() {
    int& batch = s_.train.batch_size;
    while (batch < std::min(training_cases() / 20, 32.0) && (batch + 1) * patch_positions(s_) <= 6e6) {
      ++batch;
      if (is_affordable()) continue;
      --batch;
      break;
    }
  }

  void fit_scoring() {
    s_.predict.mirror = true;
    if (scoring_seconds() > scoring_share * seconds_) s_.predict.mirror = false;
    if (scoring_seconds() > scoring_share * seconds_) s_.train.overlap = 0.25;
  }

  bool is_affordable() const {
    const double memory = on_gpu_ ? budget_.gpu_bytes : budget_.host_bytes / workers_;
    const double fewest_steps = on_gpu_ ? 50'000 : 1000;
    return training_bytes(s_, cost_, data_.outputs, on_gpu_) <= 0.7 * memory &&
           step_seconds() * std::min(fewest_steps, enough_steps()) <= (1 - scoring_share / 2) * seconds_;
  }

  double training_cases() const { return static_cast<double>(data_.samples) * (folds_ - 1) / folds_; }

  double enough_steps() const {
    const double patches = training_cases() * std::max(1.0, positions_in(shape_) / patch_positions(s_));
    return std::clamp(most_passes * patches / s_.train.batch_size, 500.0, most_steps);
  }

  // For a core, the rates are fitted to measurements with AVX2. For a GPU they are an assumption.
  double forward_seconds() const {
    const double values = cost_.activations + 4 * patch_positions(s_) * static_cast<double>(data_.outputs);
    if (on_gpu_) return cost_.flops / 20e12 + values / 100e9;
    return (cost_.flops / 170e9 + values / 0.6e9) / std::pow(threads_, 0.7);
  }

  double step_seconds() const { return 3 * s_.train.batch_size * forward_seconds() + 0.005; }

  double scoring_seconds() const {
    double windows = static_cast<double>(data_.samples) / folds_ * (s_.predict.mirror ? 1 << data_.axes : 1);
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      const double patch = s_.train.patch[axis];
      windows *= 1 + std::ceil(std::max(0.0, shape_[axis] - patch) / (patch * (1 - s_.train.overlap)));
    }
    return windows * forward_seconds();
  }

  void write_augmentation(std::vector<Proposal::Line>& lines) const {
    const bool is_long = steps_ >= long_training;
    const bool tilts = is_volume_ && std::ranges::max(spacing_) <= 3 * std::ranges::min(spacing_);
    Json probability = {{"rotate", 0.2},    {"scale", 0.2},          {"elastic", 0.1},
                        {"blur", 0.1},      {"low_resolution", 0.1}, {"brightness", 0.15},
                        {"contrast", 0.15}, {"gamma", 0.15},         {"noise", 0.1}};
    if (is_long) probability.update({{"blur", 0.2}, {"low_resolution", 0.25}, {"gamma", 0.3}});
    if (tilts) probability["tilt"] = 0.2;
    lines.insert(
        lines.end(),
        {{"augment.flip", is_volume_ ? Json{"x", "y", "z"} : Json::array({"x", "y"})},
         {"augment.keep_sides", true, "each fold drops the flips that would swap a left and a right class"},
         {"augment.rotate", is_long ? 30 : 15, is_long ? "" : "mild, for a short training"},
         {"augment.scale", is_long ? 0.3 : 0.15},
         {"augment.elastic", 0.04},
         {"augment.blur", 1.0},
         {"augment.low_resolution", 2.0},
         {"augment.brightness", 0.2},
         {"augment.contrast", 0.25},
         {"augment.gamma", 1.5},
         {"augment.noise", 0.1},
         {"augment.probability", probability}});
    if (tilts) {
      lines.push_back({"augment.tilt", is_long ? 30 : 15});
    } else if (is_volume_) {
      constexpr std::array across = {"y-x", "z-x", "z-y"};
      lines.push_back({"augment.plane", across.at(std::ranges::max_element(spacing_) - spacing_.begin()),
                       "thick slices are turned only within their plane"});
    }
  }

  void write_network(std::vector<Proposal::Line>& lines) const {
    const settings::Settings::Model& model = s_.model;
    lines.insert(
        lines.end(),
        {{"model.arch", "unet"},
         {"model.channels", model.channels,
          model.channels.front() < 32 ? "narrower than nnU-Net's 32, to fit the time and the memory" : ""},
         {"model.strides", model.strides,
          "an axis is halved while it is 8 long and about as fine as the others"},
         {"model.kernels", model.kernels, "1 along an axis that is at least twice as coarse"}});
  }

  void write_training(std::vector<Proposal::Line>& lines) const {
    const double covered = patch_positions(s_) / positions_in(shape_);
    const bool is_sparse = covered < 0.25;
    const bool can_spare_cases = (data_.groups > 0 ? data_.groups : data_.samples) >= 100 && is_volume_;
    lines.insert(
        lines.end(),
        {{"train.steps", steps_,
          steps_ == round_number(enough_steps()) ? "enough for so much data" : "what the time allows"},
         {"train.epoch_steps", divide_up(steps_, epochs),
          fmt::format("so there are {} epochs", divide_up(steps_, divide_up(steps_, epochs)))},
         {"train.batch_size", s_.train.batch_size},
         {"train.patch", s_.train.patch,
          fmt::format("the median case is {} along {}{}", fmt::join(shape_, " x "),
                      is_volume_ ? "z, y, x" : "y, x",
                      covered < 1 ? "; this is what memory and time allow" : "")},
         {"train.foreground", is_sparse ? 0.5 : 0.33, is_sparse ? "a patch is a small part of a case" : ""},
         {"train.overlap", s_.train.overlap,
          s_.train.overlap < 0.5 ? "0.5 would take too long to score" : ""},
         {"train.deep_supervision", true},
         {"train.batch_dice", is_sparse || !is_volume_,
          is_sparse || !is_volume_ ? "a single patch may lack a class" : ""},
         {"predict.mirror", s_.predict.mirror, s_.predict.mirror ? "" : "it would take too long"},
         {"predict.largest_component", can_spare_cases ? "auto" : "never",
          can_spare_cases ? "chosen on a validation split"
                          : R"("auto" chooses on a validation split, whose cases are then not trained on)"}});
    if (can_spare_cases) lines.push_back({"folds.validation_fraction", 0.1});
    if (steps_ >= long_training) {
      lines.insert(lines.end(), {{"train.optimizer", "sgd", "as in nnU-Net"},
                                 {"train.lr", 0.01},
                                 {"train.weight_decay", 3e-5},
                                 {"train.momentum", 0.99},
                                 {"train.nesterov", true},
                                 {"train.schedule", "poly"},
                                 {"train.clip_norm", 12}});
    } else {
      lines.insert(lines.end(), {{"train.lr", 0.005, "for AdamW, which needs fewer steps than nnU-Net's SGD"},
                                 {"train.schedule", "cosine"},
                                 {"train.warmup_epochs", 2}});
    }
  }

  settings::Settings s_;
  const Fingerprint& data_;
  const Budget& budget_;
  bool on_gpu_, is_volume_;
  std::vector<double> shape_, spacing_;
  int folds_, workers_, threads_;
  double seconds_;
  NetworkCost cost_;
  int steps_ = 0;
};

}  // namespace

void plan_segmentation(settings::Settings settings, const Fingerprint& data, const Budget& budget,
                       Proposal& proposal) {
  SegmentationPlanner(std::move(settings), data, budget).write(proposal);
}

}  // namespace cleanfold::planning
