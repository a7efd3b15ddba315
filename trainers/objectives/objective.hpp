#pragma once

#include <span>

#include "datasets/masks/mask_cache.hpp"
#include "records/fields.hpp"
#include "tasks/samples.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Marks a position in a target mask that the loss ignores. It is PyTorch's default `ignore_index`.
inline constexpr std::int64_t ignored_target = -100;
inline constexpr std::string_view ignored_target_advice =
    "Its masks have -100 for padding and for ignored labels: use target.clamp(min=0), and multiply by "
    "(target != -100)";

/// The parameters of a loss, fitted on the training rows. Each list of numbers has one per network output.
struct ObjectiveSpec {
  std::vector<double> class_weights;
  std::vector<double> mean, std;       // for regression: a prediction is output * std + mean
  std::vector<tasks::Region> regions;  // not stored, as predicting does not need them
  CLEANFOLD_JSON_FIELDS(ObjectiveSpec, class_weights, mean, std)
};

/// A task's loss, and the meaning of the network's outputs. A model's own loss replaces the task's loss.
class Objective {
 public:
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  const ObjectiveSpec& spec() const { return spec_; }

  /// The mean loss, in the dtype of the logits. `weight` is the divisor of the mean; see Microbatch::weight.
  at::Tensor loss(Model& model, const Output& output, const at::Tensor& targets, double weight) const;
  /// [batch] in fp64: each sample's loss without weights or smoothing.
  at::Tensor sample_losses(Model& model, const Output& output, const at::Tensor& targets) const;
  /// [batch, outputs + 1] in fp64: each sample's predictions(), then its loss as above.
  at::Tensor score(Model& model, const Output& output, const at::Tensor& targets) const;

  /// [batch, outputs]: probabilities, averaged over any further axes, or values in the targets' units.
  virtual at::Tensor predictions(const at::Tensor& outputs) const = 0;
  /// [batch, outputs] in fp64: the log-odds of predictions(), computed from the logits to avoid rounding to 0
  /// or 1. Clamped to `most_log_odds`. [batch, 0] unless the task classifies samples.
  virtual at::Tensor log_odds(const at::Tensor& logits) const;
  /// How much the folds of an ensemble differ on each sample, from their [folds, batch, outputs] predictions.
  /// By default, the mean standard deviation.
  virtual at::Tensor disagreement(const at::Tensor& predictions) const;
  /// The sum over the samples of the fraction of each sample's targets that is predicted correctly.
  virtual at::Tensor hits(const at::Tensor& outputs, const at::Tensor& targets) const = 0;
  /// The loss of a network that guesses at chance level.
  virtual double chance_loss() const = 0;
  virtual double weight_of(const tasks::Samples&, int /*row*/) const { return 1; }

 protected:
  explicit Objective(ObjectiveSpec spec) : spec_(std::move(spec)) {}

  virtual at::Tensor mean_loss(const at::Tensor& outputs, const at::Tensor& targets, double weight) const = 0;
  /// Of all that the network has returned.
  virtual at::Tensor training_loss(const Output& output, const at::Tensor& targets, double weight) const {
    return mean_loss(output.logits, targets, weight);
  }
  virtual at::Tensor plain_losses(const at::Tensor& outputs, const at::Tensor& targets) const = 0;

 private:
  ObjectiveSpec spec_;
};

/// The targets of a fold's training rows: the only data that an objective may be fitted on.
struct TrainingTargets {
  const settings::Settings& settings;
  const tasks::Samples& samples;
  const datasets::MaskCache* masks;  // if the task has masks
  std::span<const int> rows;
  bool standardized = true;  // see Recipe::standardizes_targets()
};

/// The functions that implement a Task in the worker.
struct ObjectiveKind {
  ObjectiveSpec (*fit)(const TrainingTargets& targets);
  std::unique_ptr<Objective> (*make)(const settings::Settings& settings, const ObjectiveSpec& spec,
                                     c10::Device device);
  /// Valid dummy targets for these inputs, for a test run of a user's model.
  at::Tensor (*example_targets)(const at::Tensor& inputs, int outputs);
};

const ObjectiveKind& objective_of(const tasks::Task& task);

inline std::unique_ptr<Objective> make_objective(const settings::Settings& settings,
                                                 const ObjectiveSpec& spec, c10::Device device) {
  return objective_of(*settings.data.task).make(settings, spec, device);
}

// Helpers for the files that implement objectives.

/// ObjectiveKind::make for a class whose constructor takes the same arguments.
template <class Loss>
std::unique_ptr<Objective> construct(const settings::Settings& settings, const ObjectiveSpec& spec,
                                     c10::Device device) {
  return std::make_unique<Loss>(settings, spec, device);
}

at::Tensor on_device(const std::vector<double>& values, c10::Device device, at::ScalarType type = at::kFloat);
/// Lin and others' focal loss has (1 - p)^gamma log(p) in the place of log(p).
at::Tensor focal(const at::Tensor& log_probabilities, double gamma);
/// The class weights that train.class_weights selects. `balanced` computes the weights for "balanced".
ObjectiveSpec with_class_weights(const TrainingTargets& targets,
                                 const std::function<std::vector<double>()>& balanced);
/// Inverse-frequency weights, with 1 for a class that does not occur.
std::vector<double> balanced_weights(std::vector<double> counts);

}  // namespace cleanfold::trainers
