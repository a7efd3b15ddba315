#include "planning/run_permissions.hpp"

#include "base/permissions.hpp"
#include "slurm/job_folder.hpp"

namespace cleanfold::planning {

void limit_run_folders(const records::RunRecord& run) {
  for (const records::ArmRecord& arm : run.arms) {
    permissions::limit(run.folder / arm.name);
    if (arm.recipe.cache.parent_path() == run.folder / "cache") permissions::limit(run.folder / "cache");
  }
  permissions::limit(run.folder / ".discarded");
  for (const fs::path& file : fs::directory_iterator(run.folder)) {
    if (file.filename().string().find(".kept-") != std::string::npos) permissions::limit(file);
  }
  for (const slurm::JobFolder& job : slurm::JobFolder::all(run.folder)) permissions::limit(job.path);
}

}  // namespace cleanfold::planning
