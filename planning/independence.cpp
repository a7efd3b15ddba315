#include "planning/independence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/unseen/seen_copies.hpp"
#include "planning/data_keys.hpp"
#include "planning/inputs_file.hpp"
#include "planning/seen_rows.hpp"
#include "records/test_results.hpp"
#include "records/tuning.hpp"

namespace cleanfold::planning {
namespace {

struct FoldOfRun {
  records::RunRecord run;
  records::FoldKey key;
};

std::optional<FoldOfRun> fold_that_wrote(const fs::path& weights) {
  const fs::path file = fs::weakly_canonical(weights);
  const std::string name = file.parent_path().filename();
  const bool is_final = name == records::fold_label(records::FoldKey::final_fold);
  if (!is_final && !name.starts_with("fold-")) return std::nullopt;
  const fs::path above = file.parent_path().parent_path().parent_path();
  for (const fs::path& folder : {above, above.parent_path()}) {  // later repeats lie one level deeper
    const auto run = records::RunRecord::read_if_present(folder);
    if (!run) continue;
    for (const records::ArmRecord& arm : run->arms) {
      for (const records::FoldKey& key : records::Predictor{arm.name, is_final}.members(*run)) {
        if (fs::weakly_canonical(run->files_of(key).model) == file) return FoldOfRun{*run, key};
      }
    }
  }
  return std::nullopt;
}

// The fold that wrote the weights, the fold that it was pretrained from, and so on, while their runs exist.
std::vector<FoldOfRun> ancestors_of(fs::path weights) {
  std::vector<FoldOfRun> ancestors;
  for (std::set<fs::path> visited; !weights.empty() && visited.insert(weights).second;) {
    std::optional<FoldOfRun> source = fold_that_wrote(weights);
    if (!source) break;
    const FoldOfRun& added = ancestors.emplace_back(*std::move(source));
    const records::Recipe& recipe = added.run.recipe_of(added.key);
    weights = recipe.weights;
    if (!fs::is_regular_file(weights) || hash_file(weights) != recipe.hashes.at("model.pretrained")) break;
  }
  return ancestors;
}

std::vector<int> rows_seen_by(const records::RunRecord& run, const records::FoldKey& key) {
  settings::Settings settings = run.recipe_of(key).settings;
  settings.train.patience.reset();  // so that `train` includes the validation rows
  settings.train.select = "last";
  return records::rows_of(run, key, settings).train;
}

std::vector<bool> held_out_rows(const Plan& plan, std::size_t arm) {
  std::vector<bool> held_out(plan.record.samples.size());
  for (const records::FoldKey& key : plan.chosen) {
    if (key.arm != plan.record.arms[arm].name) continue;
    for (std::size_t row = 0; row < held_out.size(); ++row) {
      if (plan.record.splits[key.repeat][row] == key.fold) held_out[row] = true;
    }
  }
  return held_out;
}

void refuse_leak(const std::string& where, const std::string& trainee, const LeakedSamples& shared,
                 Problems& problems) {
  problems.error(fmt::format(
      "{}: {} trained on {} that would be held out here, which inflates the scores. Pretrain on other data, "
      "or choose with --fold a fold that holds out the same as that one{}",
      where, trainee, shared.describe(),
      shared.identical.empty() ? "; if these are other patients with the same names, rename them or copy the "
                                 "weights out of that run"
                               : ""));
}

// Returns true if there is no leak.
bool check_fold(const FoldOfRun& source, const Plan& plan, std::size_t arm, const std::string& where,
                Problems& problems) {
  const auto& [run, key] = source;
  datasets::SeenSamples seen;
  add_fold(seen, run, key, read_inputs(run, run.recipe_of(key)).traces);
  const tasks::Samples& samples = plan.record.samples;
  const std::vector<datasets::SampleHashes> readings{plan.facts[arm].inputs->traces};
  const std::vector<bool> held_out = held_out_rows(plan, arm);
  LeakedSamples shared;
  for (int row = 0; row < std::ssize(samples.ids); ++row) {
    if (held_out[row]) shared.add_if_seen(seen, samples, readings, row);
  }
  if (shared.ids.empty()) return true;
  refuse_leak(where, fmt::format("{} of {}", key.name(), display_path(run.folder)), shared, problems);
  return false;
}

void check_provenance(const Plan& plan, std::size_t arm, const datasets::Dataset& data,
                      const std::string& where, Problems& problems) {
  const records::Recipe& recipe = plan.record.arms[arm].recipe;
  const checkpoints::Provenance provenance =
      checkpoints::provenance_in(checkpoints::read_metadata(recipe.weights), recipe.weights);
  const std::vector<bool> held_out = held_out_rows(plan, arm);
  if (provenance.empty() || data.cache.empty() || std::ranges::count(held_out, true) == 0) return;
  // Checking samples is enough: a group lies in one fold, so if a patient is held out, all their samples are.
  LeakedSamples shared;
  for (const int row : seen_rows(provenance, data, recipe.settings)) {
    if (held_out[row]) shared.identical.push_back(data.samples.ids[row]);
  }
  if (!shared.identical.empty())
    refuse_leak(where, "a fold that led to " + display_path(recipe.weights), shared, problems);
}

}  // namespace

std::string LeakedSamples::describe() const {
  std::vector<std::string> parts;
  if (!groups.empty()) {
    std::vector<std::string> names = groups;
    std::ranges::sort(names, natural_less);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    parts.push_back(fmt::format("{} ({})", count_of(names.size(), "patient or group", "patients or groups"),
                                list_some(names)));
  }
  if (!identical.empty())
    parts.push_back(
        fmt::format("{} ({})", count_of(identical.size(), "identical sample"), list_some(identical, 5)));
  if (!copies.empty()) {
    std::vector<std::string> pairs;
    pairs.reserve(copies.size());
    for (const auto& [copy, original] : copies)
      pairs.push_back(fmt::format("{} looks like {}", copy, original));
    parts.push_back(fmt::format("{} ({})", count_of(pairs.size(), "copied image"), list_some(pairs, 5)));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

void LeakedSamples::add_if_seen(const datasets::SeenSamples& seen, const tasks::Samples& samples,
                                const std::vector<datasets::SampleHashes>& readings, int row) {
  const bool itself = std::ranges::any_of(
      readings, [&](const datasets::SampleHashes& traces) { return seen.has_sample(traces, row); });
  const bool by_group = seen.has_group(samples, row);
  const std::string* original = nullptr;
  for (const datasets::SampleHashes& traces : readings) {
    if (!itself && original == nullptr) original = seen.original_of(traces, row);
  }
  if (original != nullptr) copies.emplace_back(samples.ids[row], *original);
  if (itself) identical.push_back(samples.ids[row]);
  if (by_group) groups.push_back(samples.groups[row]);
  if (itself || original != nullptr || by_group) ids.push_back(samples.ids[row]);
}

void add_fold(datasets::SeenSamples& seen, const records::RunRecord& run, const records::FoldKey& key,
              const datasets::SampleHashes& traces) {
  seen.add(run.samples, traces, rows_seen_by(run, key));
}

void add_copies(datasets::SeenSamples& seen, const records::RunRecord& run,
                const std::vector<records::FoldKey>& keys, const datasets::TrainedInputs& inputs,
                const datasets::InferenceData& unseen) {
  std::set<int> rows;
  for (const records::FoldKey& key : keys)
    std::ranges::copy(rows_seen_by(run, key), std::inserter(rows, rows.end()));
  const records::Recipe& recipe = run.recipe_of(keys.front());
  // A cache is named by its content, so it can be found again in a folder that has moved.
  const fs::path moved = cache_folder(recipe.settings, run.folder / "cache") / recipe.cache.filename();
  const std::size_t lost =
      datasets::add_seen_copies(seen, unseen, {recipe.settings, run.samples, recipe.features, inputs},
                                {recipe.cache, moved}, {rows.begin(), rows.end()});
  if (lost == 0) return;
  log::info(
      "Resized or recompressed copies are not looked for among {} of the {} of {}: neither its cache nor {} "
      "still has them.",
      lost, count_of(rows.size(), "training image"), display_path(run.folder),
      display_path(recipe.settings.data.path));
}

std::optional<datasets::InferenceData> check_test_data(const datasets::TrainingContext& training,
                                                       const fs::path& training_cache,
                                                       const fs::path& cache_dir, datasets::Depth depth,
                                                       Problems& problems) {
  const fs::path& path = training.settings.data.test;
  Problems own;
  std::optional<datasets::InferenceData> test = datasets::load_unseen(path, training, cache_dir, depth, own);
  for (const std::string& error : own.errors()) problems.error("data.test: " + error);
  for (const std::string& warning : own.warnings()) problems.warn("data.test: " + warning);
  if (!test) return test;
  if (std::ranges::count(test->labelled, true) == 0)
    problems.warn(fmt::format("data.test: {} has no labels, so it will be predicted but not scored",
                              display_path(path)));

  std::vector<int> rows(training.samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  datasets::SeenSamples seen;
  seen.add(training.samples, training.inputs.traces, rows);
  datasets::add_seen_copies(seen, *test, training, {training_cache}, rows);
  const std::vector<datasets::SampleHashes> readings{datasets::sample_hashes_of(test->data)};
  LeakedSamples shared;
  for (int row = 0; row < std::ssize(test->labelled); ++row)
    shared.add_if_seen(seen, test->data.samples, readings, row);
  if (!shared.ids.empty()) {
    problems.warn(
        fmt::format("data.test: {} shares {} with data.path, so its scores will be inflated; remove them "
                    "from one of the two",
                    display_path(path), shared.describe()));
  }
  return test;
}

void check_pretraining(const Plan& plan, std::size_t arm, const datasets::Dataset& data,
                       const std::string& where, Problems& problems) {
  const fs::path& weights = plan.record.arms[arm].recipe.weights;
  if (weights.empty()) return;
  // Check the source runs first: if they still exist, they also have the patients' names.
  bool independent = true;
  for (const FoldOfRun& source : ancestors_of(weights))
    independent &= check_fold(source, plan, arm, where, problems);
  if (independent) check_provenance(plan, arm, data, where, problems);
}

void add_provenance(datasets::SeenSamples& seen, const fs::path& weights, const datasets::Dataset& data) {
  seen.add(data.samples, datasets::sample_hashes_of(data),
           seen_rows(checkpoints::provenance_in(checkpoints::read_metadata(weights), weights), data));
}

void add_pretraining(datasets::SeenSamples& seen, const fs::path& weights,
                     const datasets::InferenceData& unseen) {
  for (const auto& [run, key] : ancestors_of(weights)) {
    const datasets::TrainedInputs inputs = read_inputs(run, run.recipe_of(key));
    add_fold(seen, run, key, inputs.traces);
    add_copies(seen, run, {key}, inputs, unseen);
  }
}

}  // namespace cleanfold::planning
