#include "planning/init/init.hpp"

#include "base/console.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "planning/worker_program.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold::runner {

namespace {

planning::Budget budget_for(const InitOptions& options) {
  planning::Budget budget{options.minutes, 1e9 * options.gpu_gb.value_or(0), usable_cores(),
                          static_cast<double>(usable_memory())};
  for (const Json& gpu : options.gpu_gb ? Json::array() : planning::visible_gpus()) {
    const double bytes = gpu.at("memory_bytes");
    budget.gpu_bytes = budget.gpu_bytes > 0 ? std::min(budget.gpu_bytes, bytes) : bytes;
  }
  return budget;
}

}  // namespace

int init_command(const InitOptions& options) {
  Problems problems;
  // Print the file even if it cannot run yet: correcting a wrong guess is quicker than writing a file.
  console::write(planning::propose_experiment(options.data, budget_for(options), problems));
  for (const std::string& warning : problems.warnings()) log::warn("{}", warning);
  problems.throw_if_errors();
  return exit_done;
}

}  // namespace cleanfold::runner
