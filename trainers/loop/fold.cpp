#include "trainers/loop/fold.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "base/hash.hpp"
#include "checkpoints/store.hpp"
#include "checkpoints/weights.hpp"
#include "folds/thresholds.hpp"
#include "folds/units.hpp"
#include "records/final_model.hpp"
#include "records/tuning.hpp"
#include "settings/architectures.hpp"
#include "tasks/segmentation.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/feed/samplers.hpp"
#include "trainers/feed/sides.hpp"
#include "trainers/models/pretrained.hpp"

namespace cleanfold::trainers {
namespace {

// Folds can start hours apart, and all of them must use the same model and weights files.
const records::Recipe& verified_recipe(const records::RunRecord& run, const records::FoldKey& fold) {
  const records::Recipe& recipe = run.recipe_of(fold);
  records::verify_model_file(recipe);
  const auto verify = [](const fs::path& file, const std::string& hash) {
    if (fs::exists(file) && hash_file(file) == hash) return;
    throw InputError(
        fmt::format("model.pretrained: {} is gone or has changed since the run began; put it back, on "
                    "a file system that every node sees",
                    file.string()));
  };
  if (!recipe.weights.empty()) verify(recipe.weights, recipe.hashes.at("model.pretrained"));
  if (const fs::path file = recipe.converted_weights(); file != recipe.weights) verify(file, file.stem());
  return recipe;
}

}  // namespace

Fold::Fold(records::Job order, Link& supervisor)
    : job(std::move(order)),
      link(supervisor),
      run(records::RunRecord::read(job.run)),
      recipe(verified_recipe(run, job.key)),
      tuned(records::choose_candidate(run, job.key)),
      choices(records::final_choices(run, job.key)),
      settings(records::settings_of(recipe, job.key, tuned)),
      files(run.files_of(job.key)),
      seeds{settings.seed, job.key.repeat, job.key.fold},
      samples(records::rows_of(run, job.key, settings)),
      rows(folds::scored_rows(run.samples, settings, samples)),
      device(open_backend(settings, settings.run.device, job.gpu)),
      process_group(make_process_group(link, job.member, settings.run.devices_per_fold, device)),
      sources(recipe),
      inference(fit_inference()),
      reader(sources.cache, recipe.features,
             fit_columns(sources.cache, recipe.features, training_rows_of_cache(),
                         !settings::architecture_of(settings).built_in)),
      covariates(CovariateCoding::fit(recipe.covariates, samples.train)),
      spec(model_spec(settings, reader.shape(), run.samples.classes.size(), recipe.model_file(),
                      covariates.inputs())),
      model(build_model(spec, device)),
      scaling(load_weights()),
      sampler(make_sampler(
          {settings, run.samples, sources, reader, scaling, device, covariates.apply(recipe.covariates)})),
      objective(make_objective(settings,
                               objective_of(*run.samples.task)
                                   .fit({settings, run.samples, sources.masks ? &*sources.masks : nullptr,
                                         rows.train, recipe.standardizes_targets()}),
                               device)) {}

std::vector<int> Fold::training_rows_of_cache() const {
  std::vector<int> found;
  for (const int row : samples.train) found.push_back(run.samples.cache_row(row));
  return found;
}

// Also leaves only the fitted flips in `settings`.
std::optional<records::MaskInference> Fold::fit_inference() {
  if (!sources.masks) return std::nullopt;
  std::vector<std::string>& flips = settings.augment.flip;
  if (settings.augment.keep_sides) flips = axes_without_sides(flips, sources, rows.train);
  if (settings.predict.largest_component == "always")
    return {{flips, folds::first_rows(tasks::scored_regions(run.samples).size())}};
  return {{flips, choices ? choices->largest_component : std::vector<int>()}};
}

Scaling Fold::load_weights() {
  model->initialize(seeds);
  PretrainedFile pretrained;
  if (!recipe.weights.empty()) {
    pretrained = read_pretrained(recipe.weights, settings);
    if (recipe.converted_weights() != recipe.weights)
      pretrained.tensors = checkpoints::read_weights(recipe.converted_weights()).tensors;
    load_pretrained(*model, pretrained, settings.model.pretrained);
    inherited = checkpoints::provenance_in(pretrained.metadata, recipe.weights);
  }
  const auto fit = [&](Outliers outliers, std::vector<std::string>& notes) {
    Scaling fitted =
        fit_scaling(recipe, pretrained, outliers, reader, sources.masks ? &*sources.masks : nullptr,
                    training_rows_of_cache(), notes, [&] { link.heartbeat(); });
    reader.release();
    return fitted;
  };
  Scaling clipped = fit(Outliers::clipped, model->notes);
  // A checkpoint of run format 1 was trained with a scaling that included outliers.
  const Json state = run.first_format == 1 ? checkpoints::peek_at_checkpoint(files.checkpoints) : Json();
  if (state.is_null() || !state.value("keeps_outliers", true)) return clipped;
  std::vector<std::string> repeated_notes;
  Scaling kept = fit(Outliers::kept, repeated_notes);
  keeps_outliers = kept.mean != clipped.mean || kept.std != clipped.std;
  return keeps_outliers ? kept : clipped;
}

checkpoints::Provenance Fold::provenance() const {
  std::vector<int> seen = training_rows_of_cache();
  for (const int row : samples.validation) seen.push_back(run.samples.cache_row(row));
  return checkpoints::with_rows(inherited, sources.cache, recipe.features, settings.preprocess,
                                std::move(seen));
}

std::vector<double> Fold::thresholds(const tasks::Outputs& validation) const {
  if (choices && !choices->thresholds.empty()) return choices->thresholds;
  return folds::choose_thresholds(run.samples, settings,
                                  {rows.train, objective->spec().class_weights, validation});
}

double Fold::weight_of(std::span<const int> some) const {
  double weight = 0;
  for (const int row : some) weight += objective->weight_of(run.samples, row);
  return weight;
}

std::vector<std::string> Fold::ids_of(std::span<const int> some) const {
  std::vector<std::string> ids;
  for (const int row : some) ids.push_back(run.samples.ids[row]);
  return ids;
}

}  // namespace cleanfold::trainers
