#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/files.hpp"
#include "base/json.hpp"
#include "records/fold_files.hpp"

namespace cleanfold {

/// What ranks say to each other, and a supervisor and its worker. `head` has a "type".
struct Message {
  Json head;
  std::string payload;

  std::string type() const { return head.at("type"); }
  std::string encode() const;
  static Message decode(std::string_view bytes);
};

/// A worker's order: the first message that it gets.
struct Job {
  std::string run;
  FoldKey key;
  std::string staging;  // the lease's
  int member = 0;       // among the workers that share the fold; member 0 writes its files
  int gpu = 0;
  CLEANFOLD_JSON_FIELDS(Job, run, key, staging, member, gpu)
};

/// How far a worker is and how fast it goes, in a message of the type "pace".
struct Pace {
  std::int64_t step = 0;
  std::int64_t steps = 0;  // unless it stops early
  bool scoring = false;    // training is over
  /// What this worker's steps took, with their share of validation. Its first is left out: it warms up.
  double seconds = 0;
  std::int64_t steps_timed = 0;
  std::int64_t state_bytes = 0;  // about the size of a checkpoint

  /// Often at first, as a fold may be short.
  double seconds_to_next_report() const { return std::clamp(seconds / 4, 0.01, 2.0); }
  CLEANFOLD_JSON_FIELDS(Pace, step, steps, scoring, seconds, steps_timed, state_bytes)
};

/// The descriptor on which a worker finds its channel.
inline constexpr int worker_channel = 3;

/// Messages over a local socket. Only wait() and flush() block.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  void send(const Message& message);
  std::optional<Message> receive();
  /// Returns when there may be something to receive or room to send, or after `seconds`.
  void wait(double seconds) const;
  void flush();
  bool closed() const { return closed_; }

 private:
  void write_some();

  Descriptor socket_;
  std::string incoming_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  bool closed_ = false;
};

}  // namespace cleanfold
