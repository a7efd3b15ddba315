#include "slurm/this_step.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace cleanfold::slurm {
namespace {

// srun starts a node's tasks at the same time, so this only has to cover the delay of a wrapper script.
constexpr double seconds_for_other_tasks = 5;

bool is_another_task(const fs::path& process) {
  std::error_code unknown;
  if (!fs::equivalent(process / "exe", "/proc/self/exe", unknown)) return false;
  try {
    const std::vector<std::string> variables = split(read_file(process / "environ"), '\0');
    const auto shares = [&](const char* name) {
      return std::ranges::count(variables, name + ('=' + environment_variable(name).value_or(""))) > 0;
    };
    return shares("SLURM_JOB_ID") && shares("SLURM_STEP_ID") && !shares("SLURM_PROCID");
  } catch (const std::system_error&) {
    return false;  // the process has ended, or is another user's
  }
}

bool sees_another_task() {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator("/proc", ignored),
                             [](const fs::directory_entry& entry) { return is_another_task(entry); });
}

}  // namespace

bool this_step_is_interactive() {
  // Not SLURM_PTY_PORT, which the steps that are started from such a shell inherit.
  return static_cast<bool>(Descriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC)));
}

bool other_tasks_take_part() {
  // Tasks on other nodes cannot be seen. So a task that is alone on its node assumes that they take part if
  // srun started this process directly.
  if (environment_variable("SLURM_GTIDS").value_or("").find(',') == std::string::npos)
    return environment_variable("SLURM_TASK_PID") == std::to_string(::getpid());
  for (const double end = steady_seconds() + seconds_for_other_tasks; steady_seconds() < end;) {
    if (sees_another_task()) return true;
    sleep_seconds(0.05);
  }
  return false;
}

}  // namespace cleanfold::slurm
