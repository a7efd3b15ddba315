#pragma once

namespace cleanfold::runner {

enum class OnStop {
  exit,    // there is nothing to save: exit at once with status 75
  record,  // set stop_requested(); only a second Ctrl-C ends the process at once
};

/// Decides what SIGINT, SIGTERM, SIGHUP, SIGUSR1 and SIGUSR2 do from now on.
void handle_stop_signals(OnStop action);
bool stop_requested();

}  // namespace cleanfold::runner
