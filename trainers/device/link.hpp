#pragma once

#include <deque>
#include <map>
#include <string>

#include "folds/records/channel.hpp"

namespace cleanfold {

/// A worker's line to its supervisor, and through the supervisors to the other members of its fold.
/// Whatever listens on it throws if the supervisor is gone.
class Link {
 public:
  explicit Link(Descriptor socket) : channel_(std::move(socket)) {}

  Job receive_job();
  /// Tells the watchdog that work goes on. Cheap enough for every step.
  void beat();
  bool stop_requested();
  /// Logs a warning, and has it shown to the user at once.
  void warn(const std::string& text);
  /// The worker's last message.
  void finish(Json report);

  void send_to(int member, std::string_view bytes);
  std::string receive_from(int member);

 private:
  void take_messages();
  void wait_for_messages();

  Channel channel_;
  std::optional<Job> job_;
  std::map<int, std::deque<std::string>> relayed_;
  bool stop_ = false;
  double last_beat_ = 0;
};

}  // namespace cleanfold
