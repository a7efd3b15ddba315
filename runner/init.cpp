#include "datasets/init/init.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "runner/commands.hpp"

namespace cleanfold {

int init_command(const fs::path& data) {
  Problems problems;
  // It is printed even if it cannot run yet, as a wrong guess is quicker to correct than a file to write.
  fmt::print("{}", propose_experiment(data, problems));
  std::fflush(stdout);
  for (const std::string& warning : problems.warnings()) log::warn("{}", warning);
  problems.throw_if_errors();
  return exit_done;
}

}  // namespace cleanfold
