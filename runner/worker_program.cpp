#include "runner/worker_program.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold {

Command worker_command(const std::vector<std::string>& arguments) {
  Command command{{environment_variable("CLEANFOLD_WORKER")
                       .value_or(executable_path().parent_path() / "cleanfold-worker")}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

Json inspect_with_worker(const Json& models) {
  Command command = worker_command({"inspect"});
  command.shielded = true;
  const Captured run = run_command(command, json_line(models));
  if (!run.exit.ok()) {
    throw InputError(fmt::format("{} ended with {} while it tried the models{}{}", command.arguments.front(),
                                 run.exit.describe(), run.errors.empty() ? "" : ": ", trim(run.errors)));
  }
  Json answer = parse_json(split(trim(run.output), '\n').back(), command.arguments.front());
  if (answer.at("cleanfold") != version()) {
    throw InputError(fmt::format("{} is version {}, and cleanfold {}; install both together",
                                 command.arguments.front(), answer.at("cleanfold").get<std::string>(),
                                 version()));
  }
  return answer;
}

Json visible_gpus() {
  const bool driver = fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg");  // the second is WSL's
  return driver ? inspect_with_worker(Json::array()).at("gpus") : Json::array();
}

}  // namespace cleanfold
