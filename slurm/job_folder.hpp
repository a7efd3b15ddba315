#pragma once

#include <string>
#include <vector>

#include "slurm/client.hpp"

namespace cleanfold::slurm {

/// The files of one submission, in a folder under RUN/.slurm.
struct JobFolder {
  /// RUN/.slurm/N, where N is one more than the last submission's. Creates nothing.
  static JobFolder next(const fs::path& run);
  /// RUN/.slurm/job-ID, for a job from the user's own script.
  static JobFolder of_own_script(const fs::path& run, const std::string& id);
  /// The run's folders that have recorded jobs, the latest last.
  static std::vector<JobFolder> all(const fs::path& run);

  fs::path path;
  fs::path experiment = path / "experiment.toml";  // the frozen settings
  fs::path origin = path / "origin";               // holds the path of the settings' original file
  fs::path script = path / "job.sbatch";
  fs::path final_script = path / "final.sbatch";
  fs::path summary_script = path / "summary.sbatch";
  fs::path log = path / "job.log";
  fs::path record = path / "job.json";
  fs::path begun = path / "begun";      // exists once the run directory is set up for this submission
  fs::path failure = path / "failure";  // the exit status, if the job or one of its tasks failed
  fs::path lease = path / ".lease";

  /// The job, or the arrays and their summary job.
  Jobs jobs() const;
  void record_jobs(const Jobs& jobs) const;
};

/// The jobs of these submissions grouped by cluster, so that each cluster needs only one query.
std::vector<Jobs> jobs_by_cluster(const std::vector<JobFolder>& folders);

}  // namespace cleanfold::slurm
