// cleanfold-worker does one job for cleanfold and exits. Exiting is what resets LibTorch between folds.

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "base/console.hpp"
#include "base/forking.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "trainers/device/anomaly.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/host_memory.hpp"
#include "trainers/doctor.hpp"
#include "trainers/health/replay_command.hpp"
#include "trainers/inspect.hpp"
#include "trainers/loop/train_fold.hpp"
#include "trainers/models/pretrained.hpp"
#include "trainers/predict.hpp"

namespace cleanfold::trainers {
namespace {

records::Inspection inspect(const std::vector<records::ModelRequest>& requests) {
  records::Inspection answer{std::string(version()), library_versions(), gpu::list(), gpu::driver_fault()};
  for (const records::ModelRequest& request : requests) {
    try {
      answer.models.push_back(inspect_model(request));
    } catch (const WeightsMismatch& error) {
      answer.models.push_back({.error = error.what(), .mismatch_remedy = error.remedy});
    } catch (const std::exception& error) {
      answer.models.push_back({.error = short_message(error)});
    }
  }
  return answer;
}

// As a template (fork server), this process stays here with LibTorch loaded but unused, and each job
// continues in a fork. In both modes a job dies with the process that requested it, so no orphan keeps a GPU.
std::vector<std::string> await_job(int argc, char** argv) {
  if (argc == 3 && argv[1] == template_argument) return serve_forks(argc, argv);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  return {argv + 1, argv + argc};
}

int run(const std::vector<std::string>& arguments) {
  const std::string job = arguments.empty() ? "" : arguments[0];
  log::start(job == "train" ? log::Style::timestamped : log::Style::console);
  log_torch_warnings();
  drop_anomaly_backtraces();
  if (job == "train") {
    keep_freed_memory();
    Link link{Descriptor(records::worker_channel)};
    link.finish(train_fold(link));
  } else if (job == "inspect") {
    keep_freed_memory();  // which also counts the bytes of a pass
    fmt::print("\n{}\n",
               json_line(inspect(read_json("/dev/stdin"))));  // on a line of its own: a model may print
  } else if (job == "predict" && arguments.size() == 3) {
    keep_freed_memory();
    predict_ensemble(arguments[1], arguments[2]);
  } else if (job == "doctor" && arguments.size() == 3) {
    fmt::print("\n{}\n", json_line(run_checkups(arguments[1], std::stoi(arguments[2]))));
  } else if (job == "replay" && arguments.size() == 4) {
    console::write(replay_incident(arguments[1], arguments[2], arguments[3]));
    return console::output_failed() ? 1 : 0;
  } else {
    throw InputError("cleanfold-worker is started by cleanfold; see cleanfold --help");
  }
  return 0;
}

}  // namespace
}  // namespace cleanfold::trainers

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then gives a write error, like a full disk
  int status = 1;
  try {
    status = cleanfold::trainers::run(cleanfold::trainers::await_job(argc, argv));
  } catch (const cleanfold::InputError& error) {
    cleanfold::log::error("{}", error.what());
    status = 2;
  } catch (const std::exception& error) {
    cleanfold::log::error("{}", cleanfold::trainers::short_message(error));
  }
  // Skips LibTorch's static destructors, which take 0.1 s to free memory that exiting frees anyway.
  std::fflush(nullptr);
  std::_Exit(status);
}
