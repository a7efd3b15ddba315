#include "runner/job/choose_launcher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "runner/ranks/launch.hpp"
#include "slurm/client.hpp"

namespace cleanfold::runner {
namespace {

// For a job on another cluster, this host's srun and mpirun show nothing about which launcher works.
bool names_a_cluster(const settings::Settings::Slurm& settings) {
  return environment_variable("SLURM_CLUSTERS") || environment_variable("SBATCH_CLUSTERS") ||
         std::ranges::any_of(settings.options, [](const std::string& option) {
           return trim(option).starts_with("-M") || trim(option).starts_with("--cluster");
         });
}

bool mpirun_starts() {
  try {
    return run_command({{mpirun_program(), "--version"}, mpirun_variables()}).exit.ok();
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

std::string choose_launcher(const settings::Settings::Slurm& settings, int ranks) {
  if (names_a_cluster(settings)) return settings.launcher;
  const bool falls_back = settings.launcher != "mpirun";
  if (falls_back && (ranks == 1 || !slurm::srun_lacks_pmix())) return settings.launcher;
  if (settings.launcher == "srun") {
    throw InputError(
        fmt::format(R"(slurm.launcher: "srun" needs PMIx to connect {} ranks, and this SLURM has none that )"
                    R"(works; set slurm.launcher = "auto")",
                    ranks));
  }
  // slurm.setup may load the module that provides mpirun.
  if (settings.setup.empty() && !mpirun_starts()) {
    throw InputError(fmt::format(
        "slurm.launcher: {}{} does not start. Set CLEANFOLD_MPIRUN to Open MPI's mpirun, or {}",
        falls_back ? "this SLURM has no PMIx that works, and " : "", mpirun_program(),
        falls_back ? "submit with --array or -j 1, which need neither" : R"(set slurm.launcher = "auto")"));
  }
  if (falls_back) log::info("This SLURM has no PMIx that works, so mpirun will start the ranks.");
  return "mpirun";
}

}  // namespace cleanfold::runner
