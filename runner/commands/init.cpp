#include "planning/init/init.hpp"

#include "base/console.hpp"
#include "base/log.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold::runner {

int init_command(const fs::path& data) {
  Problems problems;
  // Print the file even if it cannot run yet: correcting a wrong guess is quicker than writing a file.
  console::write(planning::propose_experiment(data, problems));
  for (const std::string& warning : problems.warnings()) log::warn("{}", warning);
  problems.throw_if_errors();
  return exit_done;
}

}  // namespace cleanfold::runner
