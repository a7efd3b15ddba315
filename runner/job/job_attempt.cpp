#include "runner/job/job_attempt.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "records/lease.hpp"
#include "runner/signals.hpp"
#include "slurm/job_folder.hpp"

namespace cleanfold::runner {
namespace {

constexpr double turn_lease_seconds = 60;

}  // namespace

std::jthread repeat(double seconds, std::function<void()> action) {
  return std::jthread([seconds, action = std::move(action)](const std::stop_token& token) {
    for (double next = 0; !token.stop_requested(); sleep_seconds(0.02)) {
      if (steady_seconds() < next) continue;
      next = steady_seconds() + seconds;
      action();
    }
  });
}

std::jthread watch_for_stop(const JobAttempt& attempt) {
  return repeat(0.2, [file = attempt.stop] {
    if (!stop_requested() && exists_now(file)) ::kill(::getpid(), SIGUSR1);
  });
}

void begin_in_turn(planning::RunOptions options,
                   const std::function<void(const planning::RunOptions&)>& begin) {
  const slurm::JobFolder folder{options.job_folder};
  while (!exists_now(folder.begun)) {
    const auto lease = records::Lease::try_acquire(folder.lease, turn_lease_seconds);
    if (!lease) {
      sleep_seconds(0.5);
      continue;
    }
    options.restart &= !exists_now(folder.begun);
    const std::jthread heartbeat = repeat(turn_lease_seconds / 10, [&] { lease->renew(); });
    begin(options);
    lease->publish(folder.begun, "");
    return;
  }
  options.restart = false;
  begin(options);
}

std::string task_name(const records::FoldKey& key) {
  return fmt::format("{}/{}/{}", key.arm, key.repeat, records::fold_label(key.fold));
}

}  // namespace cleanfold::runner
