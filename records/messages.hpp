#pragma once

#include <algorithm>
#include <variant>

#include "records/fold_result.hpp"

namespace cleanfold::records {

/// The run's settings that a rank needs. This is the first message to each rank.
struct RankConfig {
  std::string run;
  int gpu = 0;
  int devices_per_fold = 1;
  bool relays_gradients = false;
  double lease_seconds = 0;
  double stall_seconds = 0;
  bool reports_pace = false;
  CLEANFOLD_JSON_FIELDS(RankConfig, run, gpu, devices_per_fold, relays_gradients, lease_seconds,
                        stall_seconds, reports_pace)
};

/// The fold that a worker trains. This is the first message to each worker.
struct Job {
  std::string run;
  FoldKey key;
  std::string staging;  // the lease's staging folder
  int member = 0;       // index in the process group; member 0 writes the fold's files
  int gpu = 0;
  CLEANFOLD_JSON_FIELDS(Job, run, key, staging, member, gpu)
};

/// A worker's progress and speed.
struct Pace {
  std::int64_t step = 0;
  std::int64_t steps = 0;  // the total, unless training stops early
  bool scoring = false;    // training is over
  /// The time of this worker's steps, including validation. The first step is a warm-up and is not timed.
  double seconds = 0;
  std::int64_t steps_timed = 0;
  std::int64_t state_bytes = 0;  // about the size of a checkpoint

  /// Reports are frequent at first, because a fold may be short.
  double seconds_to_next_report() const { return std::clamp(seconds / 4, 0.01, 2.0); }
  CLEANFOLD_JSON_FIELDS(Pace, step, steps, scoring, seconds, steps_timed, state_bytes)
};

/// How an attempt has ended: a worker's last message.
struct AttemptReport {
  Outcome outcome = Outcome::interrupted;
  std::string message;
  std::optional<FoldResult> result;  // set if there is a result to publish
  CLEANFOLD_JSON_FIELDS(AttemptReport, outcome, message, result)

  /// `found` is the part of the result that the worker had before the failure.
  static AttemptReport of_failure(Failure reason, const std::string& message, FoldResult found = {});
};

namespace message {

// From the orchestrator to the leader of a process group, which forwards `Pause` and `Stop` to its worker.

/// Train this fold.
struct Assign {
  FoldKey key;
  CLEANFOLD_JSON_FIELDS(Assign, key)
};
/// Checkpoint at this step, so that the fold can move.
struct Pause {
  std::int64_t step = 0;
  CLEANFOLD_JSON_FIELDS(Pause, step)
};
/// Checkpoint now, and end.
struct Stop {};
/// Kill the worker, which has not stopped in time.
struct Abandon {};

// To the orchestrator. Supervisors also forward their workers' `Pace` and `Warning` to it.

/// A worker has been started.
struct Started {
  Attempt attempt;
  CLEANFOLD_JSON_FIELDS(Started, attempt)
};
/// To be shown to the user at once.
struct Warning {
  std::string text;
  CLEANFOLD_JSON_FIELDS(Warning, text)
};
/// The attempt is over, and its files are written.
struct Ended {
  AttemptReport report;
  CLEANFOLD_JSON_FIELDS(Ended, report)
};
/// This rank was asked to stop.
struct Signalled {};

// Within a process group. The ticket identifies the attempt, so that stale messages can be ignored.

/// To a member: start a worker for this job.
struct Join {
  std::string ticket;
  Job job;
  CLEANFOLD_JSON_FIELDS(Join, ticket, job)
};
/// To a member: kill your worker.
struct Dismiss {
  std::string ticket;
  CLEANFOLD_JSON_FIELDS(Dismiss, ticket)
};
/// To the leader: this member is still copying its caches.
struct Staging {
  std::string ticket;
  CLEANFOLD_JSON_FIELDS(Staging, ticket)
};
/// To the leader: this member's worker has failed by itself.
struct MemberFailed {
  std::string ticket;
  AttemptReport report;
  CLEANFOLD_JSON_FIELDS(MemberFailed, ticket, report)
};
/// Bytes from one worker to another. The supervisors fill in the ticket and the sender.
struct Relay {
  std::string ticket;
  int from = 0, to = 0;  // member indices
  std::string bytes;     // sent raw, after the JSON
  CLEANFOLD_JSON_FIELDS(Relay, ticket, from, to)
};

// Between ranks, and from a worker.

/// A heartbeat.
struct Heartbeat {};
/// Rank 0 starts to write the summary, and sends no more heartbeats.
struct HeartbeatsEnd {};
/// The run is over. `broken` means that a rank was lost, so MPI cannot be finalized.
struct Quit {
  bool broken = false;
  CLEANFOLD_JSON_FIELDS(Quit, broken)
};
/// See World::gather().
struct Gathered {
  Json content;
  CLEANFOLD_JSON_FIELDS(Gathered, content)
};

}  // namespace message

/// Any message between two ranks, or between a supervisor and its worker.
using Message =
    std::variant<RankConfig, Job, Pace, AttemptReport, message::Assign, message::Pause, message::Stop,
                 message::Abandon, message::Started, message::Warning, message::Ended, message::Signalled,
                 message::Join, message::Dismiss, message::Staging, message::MemberFailed, message::Relay,
                 message::Heartbeat, message::HeartbeatsEnd, message::Quit, message::Gathered>;

std::string encode_message(const Message& sent);
Message decode_message(std::string_view bytes);

/// Calls each of the `handlers` that accepts the message's type. There may be none.
template <class... Handlers>
void dispatch(const Message& received, const Handlers&... handlers) {
  std::visit(
      [&](const auto& content) {
        const auto offer = [&](const auto& handler) {
          if constexpr (std::is_invocable_v<decltype(handler), decltype(content)>) handler(content);
        };
        (offer(handlers), ...);
      },
      received);
}

}  // namespace cleanfold::records
