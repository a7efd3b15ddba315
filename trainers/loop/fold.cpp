#include "trainers/loop/fold.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "base/hash.hpp"
#include "checkpoints/weights.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/models/pretrained.hpp"

namespace cleanfold {
namespace {

// Folds start hours apart, and all of them have to get the same file.
const Recipe& verified(const Recipe& recipe) {
  for (const auto& [key, file] :
       {std::pair("model.file", recipe.settings.model.file), {"model.pretrained", recipe.weights}}) {
    if (file.empty() || (fs::exists(file) && hash_file(file) == recipe.hashes.at(key))) continue;
    throw InputError(
        fmt::format("{}: {} is gone or has changed since the run began; put it back, on a file "
                    "system that every node sees",
                    key, file.string()));
  }
  if (!fs::exists(recipe.cache)) {
    throw InputError(
        fmt::format("the sample cache {} is gone, or this node cannot see it; run again (an amended fold "
                    "with its --amend), with "
                    "run.cache_dir on a shared file system",
                    recipe.cache.string()));
  }
  return recipe;
}

}  // namespace

Fold::Fold(Job order, Link& supervisor)
    : job(std::move(order)),
      link(supervisor),
      run(RunRecord::read(job.run)),
      recipe(verified(run.recipe_of(job.key))),
      settings(recipe.settings),
      files(run.files_of(job.key)),
      seeds{settings.seed, job.key.repeat, job.key.fold},
      rows(rows_of_fold(run.samples, run.splits.at(job.key.repeat), settings, seeds)),
      device(open_backend(settings, settings.run.device, job.gpu)),
      team(make_team(link, job.member, settings.run.devices_per_fold, device)),
      cache(recipe.cache),
      spec{settings, cache.layout().shape, static_cast<int>(run.samples.classes.size())},
      model(build_model(spec, device)),
      scaling(load_weights()),
      inputs(cache, scaling, device),
      objective(class_weights(settings, run.samples, rows.train), settings.train.label_smoothing, device) {}

Scaling Fold::load_weights() {
  model->initialize(seeds);
  TensorFile pretrained;
  if (!recipe.weights.empty()) {
    pretrained = read_weights(recipe.weights);
    load_pretrained(*model, pretrained.tensors, settings.model.pretrained);
  }
  return fit_scaling(recipe, pretrained, cache, rows.train, [&] { link.beat(); });
}

Part Fold::make_part(std::span<const int> part_rows, std::uint64_t seed, double batch_weight) const {
  const at::Tensor targets =
      at::empty({std::ssize(part_rows)}, at::dtype(at::kLong).pinned_memory(device.is_cuda()));
  std::ranges::copy(labels_of(part_rows), targets.mutable_data_ptr<std::int64_t>());
  const double weight = weight_of(part_rows);
  return {{part_rows.begin(), part_rows.end()},
          inputs.gather(part_rows),
          targets.to(device, at::kLong, /*non_blocking=*/true),
          weight,
          batch_weight > 0 ? weight / batch_weight : 1,
          seed};
}

double Fold::weight_of(std::span<const int> some) const {
  double weight = 0;
  for (const int row : some) weight += objective.weights()[run.samples.labels[row]];
  return weight;
}

std::vector<int> Fold::labels_of(std::span<const int> some) const {
  std::vector<int> labels;
  for (const int row : some) labels.push_back(run.samples.labels[row]);
  return labels;
}

std::vector<std::string> Fold::ids_of(std::span<const int> some) const {
  std::vector<std::string> ids;
  for (const int row : some) ids.push_back(run.samples.ids[row]);
  return ids;
}

}  // namespace cleanfold
