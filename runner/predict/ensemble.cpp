#include "runner/predict/ensemble.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "folds/thresholds.hpp"
#include "folds/units.hpp"
#include "planning/data_keys.hpp"
#include "planning/inputs_file.hpp"
#include "planning/worker_program.hpp"
#include "records/identity.hpp"
#include "records/tuning.hpp"
#include "runner/exit_status.hpp"

namespace cleanfold::runner {
namespace {

void check_files(const records::FoldKey& key, const records::FoldFiles& files,
                 const records::FoldResult& result, const records::Recipe& recipe, Problems& problems) {
  if (const bool gone = !fs::is_regular_file(files.model);
      gone || !records::belongs_to(files.model, result)) {
    problems.error(fmt::format("{} {}; put it back, or run the fold again with --restart --arm {} --fold {}",
                               display_path(files.model),
                               gone ? "is gone" : "is not the file that the fold wrote", key.arm,
                               records::fold_label(key.fold)));
  }
  try {
    records::verify_model_file(recipe);
  } catch (const InputError& error) {
    problems.error(error.what());
  }
}

}  // namespace

Ensemble::Ensemble(const records::RunRecord& run, const records::Predictor& predictor) : run_(run) {
  const std::string& arm = predictor.arm;
  Problems problems;
  std::vector<records::FoldKey> done;
  std::vector<std::vector<double>> thresholds;
  for (const records::FoldKey& key : predictor.members(run)) {
    ++folds_;
    const records::FoldResult result = records::read_result(run.files_of(key));
    if (!result.is_done()) continue;
    records::Recipe& recipe = members_[key] = run.recipe_of(key);
    recipe.settings = records::settings_of(recipe, key, result.tuned);
    recipe.tune.clear();
    recipe.settings.metrics.threshold = run.shared().metrics.threshold;
    done.push_back(key);
    thresholds.push_back(result.thresholds);
    check_files(key, run.files_of(key), result, recipe, problems);
  }
  if (members_.empty() && predictor.final) {
    throw InputError(fmt::format(R"(--final: arm "{}" has no finished final model; {})", arm,
                                 run.shared().folds.final
                                     ? "see cleanfold status " + display_path(run.folder)
                                     : "set folds.final = true and run again, which trains no fold twice"));
  }
  if (members_.empty()) {
    throw InputError(fmt::format(R"(no fold of arm "{0}" is done; see cleanfold status {1})", arm,
                                 display_path(run.folder)));
  }
  records::check_results(run, done);
  problems.throw_if_errors();
  if (!run.shared().metrics.threshold.is_default()) thresholds_ = folds::mean_thresholds(thresholds);
}

std::string Ensemble::describe() const {
  if (members_.begin()->first.is_final()) return "the final model";
  return fmt::format("{} of {}", size(), count_of(folds_, "fold"));
}

void Ensemble::read(const fs::path& data, const fs::path& cache_dir, Problems& problems) {
  std::map<std::string, std::size_t> reading_of;
  std::vector<datasets::TrainedInputs> inputs;
  std::map<std::size_t, std::vector<records::FoldKey>> folds_of_reading;
  std::set<fs::path> pretrained;
  for (auto& [key, recipe] : members_) {
    const auto [entry, is_new] =
        reading_of.emplace(planning::data_key(recipe.settings) + recipe.hashes.at("data"), readings_.size());
    if (is_new) {
      inputs.push_back(planning::read_inputs(run_, recipe));
      auto unseen = datasets::load_unseen(
          data, {recipe.settings, run_.samples, recipe.features, inputs.back(), recipe.covariates.features},
          cache_dir, datasets::Depth::decode, problems);
      problems.throw_if_errors();
      readings_.push_back(std::move(unseen).value());
    }
    const datasets::Dataset& read = readings_[entry->second].data;
    if (read.samples.ids != samples().ids) {
      throw InputError(
          fmt::format("{}: {} was amended to read other samples from it than the other folds do; set data.id "
                      "to a column that names them alike",
                      display_path(data), key.name()));
    }
    planning::add_fold(seen_, run_, key, inputs[entry->second].traces);
    folds_of_reading[entry->second].push_back(key);
    if (pretrained.insert(recipe.weights).second)
      planning::add_pretraining(seen_, recipe.weights, readings_[entry->second]);
    if (!recipe.weights.empty()) planning::add_provenance(seen_, run_.files_of(key).model, read);
    std::tie(recipe.cache, recipe.masks, recipe.edges, recipe.features, recipe.spacings, recipe.covariates) =
        std::tie(read.cache, read.masks, read.edges, read.features, read.spacings, read.covariates);
  }
  for (const auto& [reading, keys] : folds_of_reading)
    planning::add_copies(seen_, run_, keys, inputs[reading], readings_[reading]);
}

planning::LeakedSamples Ensemble::shared() const {
  std::vector<datasets::SampleHashes> traces;
  for (const datasets::InferenceData& reading : readings_)
    traces.push_back(datasets::sample_hashes_of(reading.data));
  planning::LeakedSamples shared;
  for (int row = 0; row < std::ssize(samples().ids); ++row) shared.add_if_seen(seen_, samples(), traces, row);
  return shared;
}

std::optional<reports::EnsembleOutputs> Ensemble::predict(const fs::path& folder, const std::string& device,
                                                          int threads,
                                                          const std::function<bool()>& stop) const {
  records::RunRecord request{folder, samples(), {}, {{"ensemble", members_.begin()->second}}, members_};
  settings::Settings& backend = request.arms.front().recipe.settings;
  backend.run.device = device;
  backend.run.threads = threads;
  backend.cuda.tf32 = backend.cuda.cudnn_benchmark = false;
  request.write();

  Command command = planning::worker_command({"predict", folder, run_.folder});
  command.descriptors[STDOUT_FILENO] = STDERR_FILENO;  // a model may print
  command.blocks_stop_signals = true;
  Process worker(command);
  for (; !worker.poll(); sleep_seconds(0.02)) {
    if (stop()) return std::nullopt;
  }
  const Exit exit = worker.wait();
  if (exit.code == exit_bad_input) throw InputError("nothing was predicted");
  if (!exit.ok())
    throw std::runtime_error("nothing was predicted, as the worker ended with " + exit.describe());
  const Json answer = read_json(folder / "ensemble.json");
  tasks::Outputs outputs{
      answer.at("rows"), answer.at("values"), {}, answer.value("log_odds", std::vector<double>())};
  outputs.set_thresholds(thresholds_);
  return reports::EnsembleOutputs{std::move(outputs), answer.at("disagreement"), readings_.front().labelled,
                                  backend.data.bags};
}

records::TestOutputs Ensemble::labelled(const reports::EnsembleOutputs& predicted) const {
  tasks::Samples scored = samples();
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < predicted.outputs.rows.size(); ++i) {
    if (predicted.labelled[predicted.outputs.rows[i]]) indices.push_back(i);
  }
  tasks::Outputs known = predicted.outputs.select(indices);
  known.losses = tasks::losses_of(scored, known);
  // Give a sample its own group if it has no group, or if it has no label and would seem to contradict its
  // group.
  for (std::size_t row = 0; row < scored.groups.size(); ++row) {
    const bool alone = scored.groups[row].empty() || !predicted.labelled[row];
    scored.groups[row] = alone ? '\n' + scored.ids[row] : folds::group_name(samples(), row);
  }
  scored.first_of_group.clear();
  return {std::move(scored), std::move(known)};
}

std::vector<tasks::Metric> score_labelled(const records::TestOutputs& labelled) {
  const auto& [samples, outputs] = labelled;
  if (outputs.rows.empty()) return {};
  std::vector<tasks::Metric> metrics = folds::score(samples, outputs);
  if (outputs.losses.empty())
    std::erase_if(metrics, [](const tasks::Metric& metric) {
      return metric.name == "loss" || metric.name == "group_loss";
    });
  return metrics;
}

}  // namespace cleanfold::runner
