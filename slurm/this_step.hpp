#pragma once

/// The job step that this process is part of.
namespace cleanfold::slurm {

/// Whether this process is at a terminal, as under `srun --pty`.
bool this_step_is_interactive();

/// Whether the step's other tasks run this program too. False if it was started from the shell or notebook of
/// one task, although it then has the same variables as a rank. May wait some seconds for the other tasks.
bool other_tasks_take_part();

}  // namespace cleanfold::slurm
