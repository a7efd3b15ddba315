#include "trainers/objectives/objective.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "base/problems.hpp"
#include "trainers/device/errors.hpp"

namespace cleanfold::trainers {
namespace {

// Floating-point targets are stored in fp64, so that large values keep their precision until they are
// standardised. A model's own loss gets them in the dtype of its output.
std::optional<at::Tensor> own_loss(Model& model, const Output& output, const at::Tensor& targets) {
  try {
    const auto loss = model.own_loss(
        output.returned, targets.is_floating_point() ? targets.to(output.logits.dtype()) : targets);
    return loss ? std::optional(loss->reshape({})) : std::nullopt;
  } catch (const c10::Error& error) {
    if (is_out_of_memory(error) || targets.is_floating_point() ||
        !targets.eq(ignored_target).any().item<bool>())
      throw;
    throw InputError(
        fmt::format("the network's loss() fails ({}). {}", short_message(error), ignored_target_advice));
  }
}

}  // namespace

at::Tensor Objective::loss(Model& model, const Output& output, const at::Tensor& targets,
                           double weight) const {
  const auto own = own_loss(model, output, targets);
  return own ? *own : training_loss(output, targets, weight);
}

at::Tensor Objective::sample_losses(Model& model, const Output& output, const at::Tensor& targets) const {
  const auto own = own_loss(model, output, targets);
  return (own ? own->expand({output.logits.size(0)}) : plain_losses(output.logits, targets)).to(at::kDouble);
}

at::Tensor Objective::score(Model& model, const Output& output, const at::Tensor& targets) const {
  const Output wide{output.logits.to(at::kDouble), output.returned};
  return at::cat({predictions(wide.logits), sample_losses(model, wide, targets).unsqueeze(1)}, 1);
}

at::Tensor on_device(const std::vector<double>& values, c10::Device device, at::ScalarType type) {
  return at::tensor(values, at::kDouble).to(device, type);
}

at::Tensor focal(const at::Tensor& log_probabilities, double gamma) {
  // At p = 1, a power below 1 has no finite gradient.
  return log_probabilities.expm1().neg().clamp_min(1e-12).pow(gamma) * log_probabilities;
}

at::Tensor Objective::log_odds(const at::Tensor& logits) const {
  return at::empty({logits.size(0), 0}, logits.options().dtype(at::kDouble));
}

at::Tensor Objective::disagreement(const at::Tensor& predictions) const {
  return predictions.std(0, /*unbiased=*/predictions.size(0) > 1).mean(1);
}

std::vector<double> balanced_weights(std::vector<double> counts) {
  double total = 0;
  for (const double count : counts) total += count;
  for (double& count : counts) count = count > 0 ? total / (static_cast<double>(counts.size()) * count) : 1;
  return counts;
}

ObjectiveSpec with_class_weights(const TrainingTargets& targets,
                                 const std::function<std::vector<double>()>& balanced) {
  const settings::WordOrNumbers& asked = targets.settings.train.class_weights;
  if (asked.word == "none") return {std::vector<double>(targets.samples.classes.size(), 1)};
  return {asked.word.empty() ? asked.numbers : balanced()};
}

// Each function is defined in the file named after its task.
ObjectiveKind classification_objective();
ObjectiveKind multilabel_objective();
ObjectiveKind regression_objective();
ObjectiveKind segmentation_objective();
ObjectiveKind ordinal_objective();

const ObjectiveKind& objective_of(const tasks::Task& task) {
  static const std::map<std::string, ObjectiveKind> kinds = {{"classification", classification_objective()},
                                                             {"multilabel", multilabel_objective()},
                                                             {"regression", regression_objective()},
                                                             {"segmentation", segmentation_objective()},
                                                             {"ordinal", ordinal_objective()}};
  return kinds.at(task.name);
}

}  // namespace cleanfold::trainers
