#pragma once

#include <deque>
#include <map>
#include <string>

#include "records/channel.hpp"

namespace cleanfold::trainers {

/// A worker's connection to its supervisor and, through the supervisors, to the other members of its fold.
/// Every method that receives messages throws if the supervisor is gone.
class Link {
 public:
  explicit Link(Descriptor socket) : channel_(std::move(socket)) {}

  records::Job receive_job();
  /// Sends a heartbeat to the watchdog. Cheap enough for every step.
  void heartbeat();
  /// Sets the total steps and the checkpoint size, which advance() includes in its reports.
  void expect(std::int64_t steps, std::int64_t state_bytes);
  /// Times the steps, and periodically reports the pace to the supervisor. Call after each step.
  void advance(std::int64_t step, bool scoring);
  /// Whether to checkpoint and exit: the run is stopping, or this fold has reached its requested pause step.
  bool stop_requested();
  /// Whether stop_requested() was true only because of a pause.
  bool paused() const { return paused_ && !stop_; }
  /// Logs a warning, and has it shown to the user at once.
  void warn(const std::string& text);
  /// The worker's last message.
  void finish(const records::AttemptReport& report);

  void send_to(int member, std::string_view bytes);
  std::string receive_from(int member);

 private:
  void take_messages();
  void wait_for_messages();
  void report_pace();

  records::Channel channel_;
  std::optional<records::Job> job_;
  std::map<int, std::deque<std::string>> relayed_;
  bool stop_ = false;
  double last_beat_ = 0;
  records::Pace pace_;
  std::optional<double> timed_since_;
  double next_report_ = 0;  // compared with pace_.seconds
  std::int64_t pause_at_ = INT64_MAX;
  bool paused_ = false;
};

}  // namespace cleanfold::trainers
