#include "planning/ownership.hpp"

#include <fmt/format.h>

#include "records/cohort_file.hpp"
#include "records/outputs.hpp"
#include "settings/schema.hpp"
#include "slurm/job_folder.hpp"

namespace cleanfold::planning {
namespace {

bool is_taken(const fs::path& path) {
  if (!fs::is_directory(path)) return is_present(path);
  return std::any_of(fs::recursive_directory_iterator(path), {},
                     [](const fs::path& entry) { return !fs::is_directory(fs::symlink_status(entry)); });
}

void add_inputs(const records::Recipe& recipe, std::vector<fs::path>& files) {
  files.push_back(recipe.weights);
  for (const settings::Declaration& declaration : settings::declarations()) {
    const Json value = declaration.path ? declaration.field.get(recipe.settings) : Json();
    if (value.is_string()) files.emplace_back(value.get<std::string>());
  }
}

}  // namespace

fs::path experiment_file(const RunOptions& options) {
  fs::path file = fs::weakly_canonical(fs::absolute(options.experiment));
  const slurm::JobFolder job{file.parent_path()};
  if (job.path.parent_path() == options.run_folder() / ".slurm")
    return fs::exists(job.origin) ? read_file(job.origin) : "";
  return file == options.run_folder() / "experiment.toml" ? "" : file;
}

void claim_arms(records::RunRecord& record, const Plan& plan, const RunOptions& options) {
  const fs::path file = experiment_file(options);
  for (records::ArmRecord& arm : record.arms) {
    std::error_code unreadable;
    const bool orphaned = !fs::exists(arm.experiment, unreadable) && !unreadable;
    if (orphaned && plan.record.find_arm(arm.name) != nullptr) arm.experiment = file;
  }
}

void refuse_taken_names(const std::optional<records::RunRecord>& earlier, const Plan& plan) {
  const fs::path& folder = plan.record.folder;
  if (earlier) {
    for (const records::ArmRecord& arm : plan.record.arms) {
      if (earlier->find_arm(arm.name) != nullptr || !is_taken(folder / arm.name)) continue;
      throw InputError(fmt::format(
          R"(arm "{}" is new to this run, and {} is there already; rename the arm, or move that away)",
          arm.name, display_path(folder / arm.name)));
    }
    return;
  }
  std::vector<std::string> names = {
      "experiment.toml", "environment.json", "folds.csv",          "inputs.json",
      "summary.json",    "report.html",      records::cohort_file, records::label_errors_file};
  if (plan.record.shared().data.task->has_masks) names.emplace_back("splits_final.json");
  for (const records::ArmRecord& arm : plan.record.arms) names.push_back(arm.name);
  for (const std::string& name : names) {
    if (!is_taken(folder / name)) continue;
    throw InputError(
        fmt::format("{} is no run directory, and a run would overwrite its {}; give another with --out",
                    display_path(folder), name));
  }
}

void refuse_others_work(const records::RunRecord& earlier, const std::vector<records::FoldKey>& folds,
                        const RunOptions& options) {
  const fs::path file = experiment_file(options);
  if (file.empty()) return;
  for (const records::FoldKey& key : folds) {
    const fs::path& owner = earlier.find_arm(key.arm)->experiment;
    std::error_code unreadable;
    if (!fs::exists(owner, unreadable) && !unreadable) continue;
    if (fs::equivalent(owner, file, unreadable)) continue;
    throw InputError(fmt::format(
        R"(--restart: arm "{}" in {} is the work of {}, not of {}. Give this experiment a run of its own with )"
        "--out, or restart with that file",
        key.arm, display_path(earlier.folder), display_path(owner), display_path(file)));
  }
}

FileSet input_files(const Plan& plan, const records::RunRecord& record) {
  std::vector<fs::path> files = plan.data_files;
  for (const records::RunRecord* run : {&plan.record, &record}) {
    for (const records::ArmRecord& arm : run->arms) add_inputs(arm.recipe, files);
    for (const auto& entry : run->amendments) add_inputs(entry.second, files);
  }
  return FileSet(files);
}

}  // namespace cleanfold::planning
