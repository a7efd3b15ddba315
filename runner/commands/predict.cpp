#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/manifest.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"
#include "folds/case_names.hpp"
#include "planning/worker_program.hpp"
#include "reports/numbers.hpp"
#include "runner/commands/commands.hpp"
#include "runner/predict/ensemble.hpp"
#include "runner/scratch.hpp"
#include "runner/signals.hpp"

namespace cleanfold::runner {
namespace {

constexpr const char* table_in_folder = "predictions.csv";

std::string choose_arm(const records::RunRecord& run, const std::string& asked) {
  std::vector<std::string> names;
  for (const records::ArmRecord& arm : run.arms) names.push_back(arm.name);
  if (asked.empty() && names.size() == 1) return names.front();
  if (run.find_arm(asked) != nullptr) return asked;
  throw InputError(asked.empty() ? fmt::format("{} has the arms {}; choose one with --arm",
                                               display_path(run.folder), list_some(names))
                                 : fmt::format("--arm {}: no such arm{}; the run has {}", asked,
                                               did_you_mean(asked, names), list_some(names)));
}

Manifest manifest_of(const fs::path& out, bool for_masks) {
  if (for_masks) return {out / ".predict.manifest", Manifest::OnConflict::refuse};
  return Manifest::beside(out, "predict");
}

void check_place(const fs::path& out, bool for_masks) {
  if (!fs::exists(out)) return;
  if (for_masks ? !fs::is_directory(out) : !fs::is_regular_file(out)) {
    throw InputError(
        fmt::format("--out: {} is no {}", display_path(out),
                    for_masks ? "folder; give one for the masks" : "file; give the name of a CSV file"));
  }
  if (fs::is_empty(out) || !manifest_of(out, for_masks).empty()) return;
  throw InputError(
      fmt::format("--out: {} is not recorded as earlier predictions, and is not overwritten; move it away, "
                  "or give a new name",
                  display_path(out)));
}

// Checks the output paths before time is spent on predicting. The masks' extension is not known yet.
void claim_outputs(Manifest& manifest, const fs::path& out, const Ensemble& ensemble) {
  if (!fs::exists(out)) return;
  std::vector<fs::path> files = {out};
  if (ensemble.samples().task->has_masks) {
    files = {out / table_in_folder};
    const std::vector<std::string> stems = folds::mask_stems(ensemble.samples());
    const std::set<std::string> wanted(stems.begin(), stems.end());
    for (const fs::path& file : manifest.files_in(out)) {
      if (wanted.contains(folds::file_stem(file.filename().string()))) files.push_back(file);
    }
  }
  const FileSet inputs(ensemble.readings().front().data.files);
  manifest.claim_all(files, inputs);
  if (const auto input = inputs.find_in(out); input && input->parent_path() == out) {
    throw InputError(fmt::format("--out: {} is read as input, so masks do not go beside it; give a new name",
                                 display_path(*input)));
  }
}

Scratch scratch_in(const fs::path& parent) {
  try {
    return {parent, ".cleanfold-"};
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("--out: cannot write in {}: {}; give another place", display_path(parent),
                                 error.code().message()));
  }
}

void read_data(Ensemble& ensemble, const fs::path& data, const fs::path& cache_dir) {
  Problems problems;
  ensemble.read(data, cache_dir, problems);
  for (const std::string& warning : problems.warnings()) log::warn("{}", warning);
  for (const std::string& note : ensemble.readings().front().data.notes) log::info("{}", note);
}

void publish(Manifest& manifest, const tasks::Samples& samples, const reports::EnsembleOutputs& outputs,
             const fs::path& masks, const fs::path& out) {
  const std::string table = reports::ensemble_csv(samples, outputs, masks, masks);
  if (!samples.task->has_masks) return manifest.write(out, table);
  if (fs::create_directories(out)) permissions::limit(out);  // mask file names reveal sample ids
  const std::vector<fs::path> files(fs::directory_iterator(masks), {});
  for (const fs::path& mask : files) manifest.claim(out / mask.filename());
  manifest.write(out / table_in_folder, table);
  for (const fs::path& mask : files) manifest.move_in(mask, out / mask.filename());
  manifest.remove_stale();
}

void print_scores(const records::TestOutputs& labelled, const reports::EnsembleOutputs& predicted,
                  bool by_group) {
  std::vector<tasks::Metric> metrics = score_labelled(labelled);
  std::ranges::stable_partition(
      metrics, [&](const tasks::Metric& metric) { return tasks::is_group_metric(metric.name) == by_group; });
  if (metrics.empty()) return log::info("There are no labels, so nothing is scored.");
  std::vector<std::vector<std::string>> rows;
  const std::size_t count = labelled.outputs.rows.size();
  const std::size_t all = predicted.outputs.rows.size();
  rows.push_back({predicted.has_bags ? "bags" : "samples",
                  count == all ? std::to_string(count) : fmt::format("{} of {} have labels", count, all)});
  for (const tasks::Metric& metric : metrics)
    rows.push_back(
        {metric.name, metric.value ? tasks::format_score(*metric.value) : "undefined: " + metric.reason});
  console::write(align_columns(rows));
}

}  // namespace

int predict_command(const fs::path& run, const fs::path& data, fs::path out, std::string arm, bool final,
                    bool by_group) {
  const records::RunRecord record = records::RunRecord::read(run);
  arm = choose_arm(record, arm);
  const bool segments = record.shared().data.task->has_masks;
  if (!segments && !out.has_filename())
    throw InputError("--out: expected the name of a CSV file, found a folder");
  out = fs::weakly_canonical(fs::absolute(out));
  if (!out.has_filename()) out = out.parent_path();
  check_place(out, segments);
  Ensemble ensemble(record, {arm, final});

  // On the file system of the output, so that masks are moved there, not copied.
  const Scratch scratch = scratch_in(fs::is_directory(out) ? out : out.parent_path());
  read_data(ensemble, data, scratch.path());
  if (by_group && !reports::has_group_predictions(ensemble.samples())) {
    throw InputError(segments ? "--groups: masks are predicted for each sample; remove it"
                              : fmt::format("--groups: {} has no groups; give it the column of data.group",
                                            display_path(data)));
  }
  Manifest manifest = manifest_of(out, segments);
  claim_outputs(manifest, out, ensemble);
  const std::string device = planning::best_device();
  log::info(R"(Predicting {} with {} of arm "{}" on {}.)", count_of(ensemble.samples().size(), "sample"),
            ensemble.describe(), arm, device);
  const auto outputs = ensemble.predict(scratch.path(), device, usable_cores(), stop_requested);
  if (!outputs) return exit_stopped;
  if (by_group) {
    manifest.write(out, reports::ensemble_groups_csv(ensemble.samples(), *outputs));
  } else {
    publish(manifest, ensemble.samples(), *outputs, scratch.path() / "masks", out);
  }
  if (tasks::has_threshold(record.samples)) {
    log::info("The threshold is {}.",
              ensemble.thresholds().empty() ? "0.5" : reports::format_thresholds(ensemble.thresholds()));
  }
  print_scores(ensemble.labelled(*outputs), *outputs, by_group);
  if (const planning::LeakedSamples shared = ensemble.shared(); !shared.ids.empty()) {
    log::warn("the {} trained on {} of {}, so the results for {} are no independent test",
              final ? "final model" : "folds", shared.describe(), display_path(data),
              count_of(shared.ids.size(), "sample"));
  }
  log::info("Predictions are in {}", display_path(out));
  return exit_done;
}

}  // namespace cleanfold::runner
