#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/input_errors.hpp"
#include "base/log.hpp"
#include "base/warning_recorder.hpp"
#include "datasets/preview/dump.hpp"
#include "planning/data_keys.hpp"
#include "planning/ownership.hpp"
#include "planning/plan_json.hpp"
#include "planning/reconcile.hpp"
#include "planning/worker_program.hpp"
#include "runner/commands/commands.hpp"
#include "runner/scratch.hpp"
#include "settings/experiment.hpp"

namespace cleanfold::runner {
namespace {

// Whether the experiment is for a cluster's GPUs, and this machine has none.
bool on_login_node(const settings::Arm& arm) {
  const std::string& device = arm.settings.run.device;
  const bool for_slurm =
      std::ranges::any_of(arm.origins, [](const auto& origin) { return origin.first.starts_with("slurm."); });
  return for_slurm && (device == "cuda" || (device == "auto" && arm.settings.slurm.gpus > 0)) &&
         planning::visible_gpus().empty();
}

// The next command would mistake the dumped files for samples, or their folder for a class.
void refuse_dump_among_samples(const fs::path& dump, const planning::Plan& plan) {
  const fs::path root = fs::weakly_canonical(plan.record.shared().data.path);
  const fs::path folder = fs::weakly_canonical(fs::absolute(dump));
  if (!fs::is_directory(root) || !lies_in(folder, root)) return;
  const FileSet inputs(plan.data_files);
  const std::vector<std::string>& classes = plan.record.samples.classes;
  const bool has_class_folders = std::ranges::all_of(
      classes, [&](const std::string& name) { return inputs.find_in(root / name).has_value(); });
  if (!has_class_folders && !inputs.find_in(root / *folder.lexically_relative(root).begin())) return;
  throw InputError(
      fmt::format("--dump: {} lies among the samples, and would be read as data; give a folder outside {}",
                  display_path(folder), display_path(root)));
}

void check_experiment(const planning::RunOptions& options, const fs::path& dump,
                      const std::function<void(const planning::Plan&)>& show) {
  const fs::path folder = options.run_folder();
  const settings::Arm first = settings::load_experiment(options.experiment, options.overrides).arms.front();
  // `check` leaves nothing behind unless there is a cache that a run will use.
  std::optional<Scratch> scratch;
  if (planning::cache_folder(first.settings, folder) == folder && !fs::exists(folder / "cache"))
    scratch.emplace(fs::temp_directory_path(), "cleanfold-");
  const bool elsewhere = on_login_node(first);
  const planning::Plan plan = planning::make_plan(
      options,
      {.default_cache = scratch ? scratch->path() : folder / "cache", .for_this_machine = !elsewhere});
  if (elsewhere) log::info("There is no GPU here, so the devices are left for the SLURM job to check.");
  show(plan);
  planning::warn_of_conflicts(plan, options);
  if (!dump.empty()) {
    refuse_dump_among_samples(dump, plan);
    const records::Recipe& recipe = plan.record.recipe_of(plan.chosen.front());
    datasets::dump_samples(recipe.cache, recipe.masks, dump,
                           recipe.settings.preprocess.normalize.of(0) == "sample",
                           planning::input_files(plan, plan.record));
  }
}

void print_findings(const std::vector<std::string>& errors, const std::vector<std::string>& warnings,
                    const Json& plan) {
  console::write(json_document(
      {{"format", records::results_format}, {"errors", errors}, {"warnings", warnings}, {"plan", plan}}));
}

}  // namespace

int check_command(const planning::RunOptions& options, const fs::path& dump) {
  check_experiment(options, dump, [](const planning::Plan& plan) {
    console::write(planning::describe_plan(plan, /*in_full=*/true));
  });
  return exit_done;
}

int check_json_command(const planning::RunOptions& options, const fs::path& dump) {
  const log::WarningRecorder recorder;
  Json json;
  try {
    check_experiment(options, dump, [&](const planning::Plan& plan) { json = planning::plan_to_json(plan); });
  } catch (const InputErrors& several) {
    print_findings(several.errors(), recorder.warnings(), json);
    throw;
  } catch (const std::exception& error) {
    print_findings({error.what()}, recorder.warnings(), json);
    throw;
  }
  print_findings({}, recorder.warnings(), json);
  return exit_done;
}

void print_usage_error_as_json(const std::string& error) {
  print_findings({error}, {}, Json());
}

}  // namespace cleanfold::runner
