#pragma once

#include "planning/worker_program.hpp"
#include "runner/ranks/orchestrator.hpp"

namespace cleanfold::runner {

/// Rank 0's loop, as orchestrator and supervisor. `each_tick` returns true to stop the run, as a signal
/// does. Returns the exit status.
int lead_ranks(World& world, planning::Workers& workers, const WorkOrder& order, const EventSink& tell,
               const std::function<bool()>& each_tick);
int lead_ranks(World& world, planning::Workers& workers, const WorkOrder& order, Display& display);

/// Ends the other ranks' loops, whether or not they were given work.
void dismiss_ranks(World& world);

/// The loop of every other rank. `configured` is called repeatedly once rank 0 has planned the run. Returns
/// 0, or 75 if rank 0 was lost.
int follow_leader(World& world, planning::Workers& workers, const std::function<void()>& configured = [] {});

}  // namespace cleanfold::runner
