#pragma once

#include <span>

#include "datasets/masks/mask_cache.hpp"
#include "folds/samples.hpp"
#include "records/fields.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold {

/// In a mask that is a target, a position that does not count. It is PyTorch's default `ignore_index`.
inline constexpr std::int64_t ignored_target = -100;

/// What a loss takes from the training part. Each list has a number for each of the network's outputs.
struct ObjectiveSpec {
  std::vector<double> class_weights;
  std::vector<double> mean, std;  // for regression: a prediction is output * std + mean
  CLEANFOLD_JSON_FIELDS(ObjectiveSpec, class_weights, mean, std)
};

/// Reads no label but those of `train_rows`. `masks` is for segmentation.
ObjectiveSpec fit_objective(const Settings& settings, const Samples& samples, const MaskCache* masks,
                            std::span<const int> train_rows);

/// A task's loss, and what its outputs mean. A model's own loss takes the place of the task's.
class Objective {
 public:
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  const ObjectiveSpec& spec() const { return spec_; }

  /// The mean, in the type of the logits. `weight` is the sum of the samples' weight_of().
  at::Tensor loss(Model& model, const Output& output, const at::Tensor& targets, double weight) const;
  /// [batch, outputs + 1] in fp64: each sample's predictions(), then its loss without weights or smoothing.
  at::Tensor score(Model& model, const Output& output, const at::Tensor& targets) const;

  /// [batch, outputs]: probabilities, averaged over any further axes, or values in the targets' units.
  virtual at::Tensor predictions(const at::Tensor& outputs) const = 0;
  /// The sum, over the samples, of the share of each that is predicted correctly.
  virtual at::Tensor hits(const at::Tensor& outputs, const at::Tensor& targets) const = 0;
  /// The loss of a network that knows nothing.
  virtual double chance_loss() const = 0;
  virtual double weight_of(const Samples&, int /*row*/) const { return 1; }

 protected:
  explicit Objective(ObjectiveSpec spec) : spec_(std::move(spec)) {}

  virtual at::Tensor mean_loss(const at::Tensor& outputs, const at::Tensor& targets, double weight) const = 0;
  virtual at::Tensor plain_losses(const at::Tensor& outputs, const at::Tensor& targets) const = 0;

 private:
  ObjectiveSpec spec_;
};

std::unique_ptr<Objective> make_objective(const Settings& settings, const ObjectiveSpec& spec,
                                          c10::Device device);

}  // namespace cleanfold
