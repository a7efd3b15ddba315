#pragma once

#include "base/environment.hpp"
#include "base/process.hpp"
#include "runner/display.hpp"
#include "runner/ranks/work_order.hpp"

namespace cleanfold {

/// $CLEANFOLD_MPIRUN, else the mpirun of the MPI that cleanfold was built with.
std::string mpirun_program();
/// What it needs to start, whoever runs it and from wherever.
Variables mpirun_variables();
/// What starts that many ranks on this host, of a program that is yet to be appended.
Command local_mpirun(std::size_t ranks);

/// Ranks on this host, started with mpirun. They wait for their order, so they can start while it is planned.
///
/// mpirun kills its ranks on SIGINT and SIGTERM, too fast for a checkpoint, so it is shielded from signals.
/// Rank 0 gets the order on standard input, and stops the run when that closes: because this process was
/// asked to stop, or because it died. Events and the exit status come back on standard output.
class LaunchedRanks {
 public:
  /// They fork their workers from the template at that address, if it is not empty.
  LaunchedRanks(std::size_t count, const std::string& template_address);
  /// Waits for mpirun.
  ~LaunchedRanks();

  /// Shows their progress, and returns the exit status as soon as the last worker has ended.
  int execute(const WorkOrder& order, Display& display);

 private:
  Descriptor orders_;
  Descriptor events_;
  std::optional<Process> mpirun_;
  bool dismissed_ = false;  // rank 0 has said that they end
};

/// The hidden command that those ranks run.
inline constexpr const char* launched_rank_command = "launched-rank";
int serve_as_launched_rank();

}  // namespace cleanfold
