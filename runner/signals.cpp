#include "runner/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "runner/exit_status.hpp"

namespace cleanfold::runner {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<bool> stop_seen = false;
std::atomic<bool> interrupt_seen = false;

void exit_now(int) {
  ::_exit(exit_stopped);
}

void record(int number) {
  stop_seen = true;
  if (number == SIGINT && interrupt_seen.exchange(true)) exit_now(number);
}

}  // namespace

void handle_stop_signals(OnStop action) {
  struct sigaction handling{};
  handling.sa_handler = action == OnStop::exit ? exit_now : record;
  handling.sa_flags = SA_RESTART;
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    struct sigaction current{};
    ::sigaction(number, nullptr, &current);
    if (number == SIGHUP && current.sa_handler == SIG_IGN) continue;  // under nohup
    ::sigaction(number, &handling, nullptr);
    sigaddset(&handled, number);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &handled, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // a closed terminal or pipe must not prevent checkpointing
}

bool stop_requested() {
  return stop_seen;
}

}  // namespace cleanfold::runner
