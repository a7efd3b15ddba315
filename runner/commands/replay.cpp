#include "planning/worker_program.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold::runner {

int replay_command(const fs::path& incident, const std::string& device, const std::string& precision) {
  const Exit exit = Process(planning::worker_command({"replay", incident, device, precision})).wait();
  if (exit.signal != 0) throw std::runtime_error("the replay ended with " + exit.describe());
  return exit.code;
}

}  // namespace cleanfold::runner
