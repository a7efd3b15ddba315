#pragma once

#include "base/environment.hpp"
#include "base/process.hpp"
#include "runner/display.hpp"
#include "runner/ranks/work_order.hpp"

namespace cleanfold::runner {

/// $CLEANFOLD_MPIRUN, else the mpirun of the MPI that cleanfold was built with.
std::string mpirun_program();
/// The environment variables that mpirun needs to start, for any user and in any environment.
Variables mpirun_variables();
/// The mpirun command that starts `ranks` ranks on this host. The caller appends the program.
Command local_mpirun(std::size_t ranks);

/// Ranks on this host, started with mpirun. They wait for their WorkOrder, so they can start during planning.
///
/// mpirun kills its ranks on SIGINT and SIGTERM, too fast for a checkpoint, so it is shielded from signals.
/// Rank 0 reads the WorkOrder from standard input, and stops the run when that input closes. This happens
/// when this process is asked to stop, or dies. Events and the exit status come back on standard output.
class LaunchedRanks {
 public:
  /// The ranks fork their workers from the template at `template_address`, unless that is empty.
  LaunchedRanks(std::size_t count, const std::string& template_address);
  /// Waits for mpirun.
  ~LaunchedRanks();

  /// Sends the order and shows the progress. Returns the exit status as soon as the last worker has ended.
  int execute(const WorkOrder& order, Display& display);

 private:
  Descriptor orders_;
  Descriptor events_;
  std::optional<Process> mpirun_;
  bool dismissed_ = false;  // rank 0 has reported that the ranks are ending
};

/// The hidden command that LaunchedRanks run.
inline constexpr const char* launched_rank_command = "launched-rank";
int serve_as_launched_rank();

}  // namespace cleanfold::runner
