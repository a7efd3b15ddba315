#pragma once

#include <deque>
#include <map>
#include <string>

#include "records/channel.hpp"

namespace cleanfold {

/// A worker's line to its supervisor, and through the supervisors to the other members of its fold.
/// Whatever listens on it throws if the supervisor is gone.
class Link {
 public:
  explicit Link(Descriptor socket) : channel_(std::move(socket)) {}

  Job receive_job();
  /// Tells the watchdog that work goes on. Cheap enough for every step.
  void beat();
  /// What advance() reports besides.
  void expect(std::int64_t steps, std::int64_t state_bytes);
  /// Times the steps, and now and then reports their pace. Call it after each.
  void advance(std::int64_t step, bool scoring);
  /// Whether to checkpoint and end: because the run stops, or because the step has come at which this fold
  /// was told to pause.
  bool stop_requested();
  /// Whether that was only for a pause.
  bool paused() const { return paused_ && !stop_; }
  /// Logs a warning, and has it shown to the user at once.
  void warn(const std::string& text);
  /// The worker's last message.
  void finish(const AttemptReport& report);

  void send_to(int member, std::string_view bytes);
  std::string receive_from(int member);

 private:
  void take_messages();
  void wait_for_messages();
  void report_pace();

  Channel channel_;
  std::optional<Job> job_;
  std::map<int, std::deque<std::string>> relayed_;
  bool stop_ = false;
  double last_beat_ = 0;
  Pace pace_;
  std::optional<double> timed_since_;
  double next_report_ = 0;  // in the pace's seconds
  std::int64_t pause_at_ = INT64_MAX;
  bool paused_ = false;
};

}  // namespace cleanfold
