#pragma once

#include "runner/display.hpp"
#include "runner/ranks/order.hpp"

namespace cleanfold {

/// $CLEANFOLD_MPIRUN, else the mpirun of the MPI that cleanfold was built with.
std::string mpirun_program();

/// Starts the order's ranks on this host with mpirun, shows their progress, and returns the exit status.
///
/// mpirun kills its ranks on SIGINT and SIGTERM, too fast for a checkpoint, so it is shielded from signals.
/// Rank 0 gets the order on standard input, and stops the run when that closes: because this process was
/// asked to stop, or because it died. Events and the exit status come back on standard output.
int launch_ranks(const Order& order, Display& display);

/// The hidden command that those ranks run.
inline constexpr const char* launched_rank_command = "launched-rank";
int serve_as_launched_rank();

}  // namespace cleanfold
