#pragma once

#include <span>

#include "datasets/masks/mask_cache.hpp"
#include "records/fields.hpp"
#include "tasks/samples.hpp"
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
  /// [batch, outputs] in fp64: the log-odds of predictions(), taken from the logits so that none is lost to
  /// rounding. Certainty is `most_log_odds`. [batch, 0] unless the task classifies samples.
  virtual at::Tensor log_odds(const at::Tensor& logits) const;
  /// How much the folds of an ensemble differ on each sample, from their [folds, batch, outputs] predictions.
  /// By default, the mean standard deviation.
  virtual at::Tensor disagreement(const at::Tensor& predictions) const;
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

/// The targets of a fold's training part, which are all that an objective may be fitted on.
struct TrainingTargets {
  const Settings& settings;
  const Samples& samples;
  const MaskCache* masks;  // if the task has masks
  std::span<const int> rows;
};

/// The worker's half of a Task.
struct ObjectiveKind {
  ObjectiveSpec (*fit)(const TrainingTargets& targets);
  std::unique_ptr<Objective> (*make)(const Settings& settings, const ObjectiveSpec& spec, c10::Device device);
  /// Valid targets for these inputs, to try a user's model with.
  at::Tensor (*example_targets)(const at::Tensor& inputs, int outputs);
};

/// From the table of objectives.
const ObjectiveKind& objective_of(const Task& task);

inline std::unique_ptr<Objective> make_objective(const Settings& settings, const ObjectiveSpec& spec,
                                                 c10::Device device) {
  return objective_of(*settings.data.task).make(settings, spec, device);
}

// For the objectives' own files.

/// ObjectiveKind::make for a class with such a constructor.
template <class Loss>
std::unique_ptr<Objective> construct(const Settings& settings, const ObjectiveSpec& spec,
                                     c10::Device device) {
  return std::make_unique<Loss>(settings, spec, device);
}

at::Tensor on_device(const std::vector<double>& values, c10::Device device, at::ScalarType type = at::kFloat);
/// The weights of train.class_weights, where `balanced` gives those of "balanced".
ObjectiveSpec with_class_weights(const TrainingTargets& targets,
                                 const std::function<std::vector<double>()>& balanced);
/// Inverse to how often each class occurs, and 1 for a class that does not.
std::vector<double> balanced_weights(std::vector<double> counts);

}  // namespace cleanfold
