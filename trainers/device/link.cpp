#include "trainers/device/link.hpp"

#include "base/log.hpp"
#include "base/machine.hpp"

namespace cleanfold::trainers {

void Link::take_messages() {
  while (auto received = channel_.receive()) {
    records::dispatch(
        *received, [&](const records::Job& job) { job_ = job; },
        [&](const records::message::Stop&) { stop_ = true; },
        [&](const records::message::Pause& pause) { pause_at_ = pause.step; });
    if (auto* relay = std::get_if<records::message::Relay>(&*received))
      relayed_[relay->from].push_back(std::move(relay->bytes));
  }
  // The supervisor may have died while LibTorch was loading, before this process set PR_SET_PDEATHSIG.
  if (channel_.closed()) throw std::runtime_error("the supervisor is gone");
}

void Link::wait_for_messages() {
  channel_.wait(1);
  take_messages();
}

records::Job Link::receive_job() {
  while (!job_) wait_for_messages();
  return *job_;
}

void Link::heartbeat() {
  if (const double now = steady_seconds(); now - last_beat_ > 0.2) {
    last_beat_ = now;
    channel_.send(records::message::Heartbeat());
  }
}

void Link::expect(std::int64_t steps, std::int64_t state_bytes) {
  pace_.steps = steps;
  pace_.state_bytes = state_bytes;
}

void Link::advance(std::int64_t step, bool scoring) {
  if (pace_.scoring || (step == pace_.step && !scoring)) return;
  const double now = steady_seconds();
  if (!timed_since_) {
    timed_since_ = now;
  } else if (!scoring) {
    pace_.seconds = now - *timed_since_;
    ++pace_.steps_timed;
  }
  pace_.step = step;
  pace_.scoring = scoring;
  if (scoring || pace_.seconds >= next_report_) report_pace();
}

void Link::report_pace() {
  next_report_ = pace_.seconds + pace_.seconds_to_next_report();
  channel_.send(pace_);
}

bool Link::stop_requested() {
  take_messages();
  if (!paused_ && pace_.step >= pause_at_ && pace_.step < pace_.steps && !pace_.scoring) {
    paused_ = true;
    report_pace();
  }
  return stop_ || paused_;
}

void Link::warn(const std::string& text) {
  log::warn("{}", text);
  channel_.send(records::message::Warning{text});
}

void Link::finish(const records::AttemptReport& report) {
  channel_.send(report);
  channel_.flush();
}

void Link::send_to(int member, std::string_view bytes) {
  channel_.send(records::message::Relay{.to = member, .bytes = std::string(bytes)});
  channel_.flush();
}

std::string Link::receive_from(int member) {
  std::deque<std::string>& queue = relayed_[member];
  while (queue.empty()) wait_for_messages();
  std::string bytes = std::move(queue.front());
  queue.pop_front();
  return bytes;
}

}  // namespace cleanfold::trainers
