#include "planning/defaults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "datasets/geometry/taps.hpp"
#include "planning/recipes.hpp"
#include "planning/segmentation_plan.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"

namespace cleanfold::planning {
namespace {

// Starts from the median shape, rounded up so that most cases fit in one window. The longest axis then
// shrinks until the patch has at most 128^3 voxels or 512^2 pixels.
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

const char* default_architecture(const settings::Settings& settings, const Fingerprint& data) {
  if (settings.data.task->has_masks) return "unet";
  if (settings.is_graph()) return "gcn";
  return data.axes >= 2 ? "resnet18" : "mlp";
}

void propose_fold_count(const Fingerprint& data, Proposal& proposal) {
  const std::size_t units = data.units();
  const std::size_t usual = settings::default_settings().folds.k;
  if (data.has_supplied_folds) return;
  if (units >= usual || units < 2) {
    proposal.lines.push_back({"folds.k", usual});
  } else {
    proposal.lines.push_back(
        {"folds.k", units, "there are only " + count_of(units, data.groups > 0 ? "group" : "sample")});
  }
}

}  // namespace

void resolve_defaults(settings::Settings& s, const Fingerprint& data) {
  const bool pretrained = !s.model.pretrained.empty();
  const bool built_in = settings::architecture_of(s).built_in;
  if (built_in) resolve(s.model.arch, default_architecture(s, data));
  if (settings::architecture_of(s).has_encoder && !pretrained) resolve(s.model.encoder, "plain");
  const bool is_new = built_in || settings::architecture_of(s).needs_export;
  resolve(s.preprocess.normalize.all, pretrained ? "pretrained" : is_new ? "train" : "none");
  resolve(s.preprocess.fit, datasets::fit_of(s.preprocess) == datasets::Fit::resize ? "resize" : "crop_pad");
  s.train.resolve_defaults();
  resolve(s.metrics.primary, s.data.task->default_metric(data.outputs));
  if (s.data.task->has_masks && s.train.patch.empty()) s.train.patch = default_patch(data.median_shape);
  if (!data.positive.empty()) s.data.positive = data.positive;
}

Proposal propose_training(settings::Settings settings, const Fingerprint& data, const Budget& budget) {
  resolve_defaults(settings, data);
  const settings::Architecture& network = settings::architecture_of(settings);
  const bool volumes = data.axes > 2;
  Proposal proposal;
  propose_fold_count(data, proposal);
  if (network.gives_masks) {
    plan_segmentation(settings, data, budget, proposal);
    return proposal;
  }
  proposal.lines.push_back({"model.arch", network.name,
                            volumes && network.is_resnet() ? "in 3-D; pretrained weights are inflated" : ""});
  if (settings.is_graph()) {
    proposal.lines.push_back({"model.hidden", Json::array({64})});
    proposal.lines.push_back({"model.dropout", 0.5});
    proposal.lines.push_back({"train.epochs", 100, "one step each"});
    proposal.lines.push_back({"train.lr", 0.01});
  } else if (!network.is_convolutional) {
    propose_for_rows(settings, data, proposal);
  } else {
    propose_for_images(settings, data, budget, proposal);
  }
  return proposal;
}

}  // namespace cleanfold::planning
