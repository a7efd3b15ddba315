#include "runner/commands.hpp"

#include "base/log.hpp"
#include "base/problems.hpp"
#include "folds/records/fold_files.hpp"
#include "runner/worker_program.hpp"

namespace cleanfold {

fs::path RunOptions::run_folder() const {
  return fs::weakly_canonical(fs::absolute(out.empty() ? "runs" / experiment.stem() : out));
}

int report_errors(const std::function<int()>& command) {
  try {
    return command();
  } catch (const InputError& error) {
    log::error("{}", error.what());
    return exit_bad_input;
  } catch (const std::exception& error) {
    log::error("{}", is_disk_full(error) ? disk_full_message(error.what()) : error.what());
    return exit_failed;
  }
}

int replay_command(const fs::path& incident, const std::string& device, const std::string& precision) {
  const Exit exit = Process(worker_command({"replay", incident, device, precision})).wait();
  if (exit.signal != 0) throw std::runtime_error("the replay ended with " + exit.describe());
  return exit.code;
}

}  // namespace cleanfold
