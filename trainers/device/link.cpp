#include "trainers/device/link.hpp"

#include "base/log.hpp"
#include "base/machine.hpp"

namespace cleanfold {

void Link::take_messages() {
  while (auto message = channel_.receive()) {
    if (message->type() == "job") job_ = message->head.get<Job>();
    if (message->type() == "stop") stop_ = true;
    if (message->type() == "relay") relayed_[message->head.at("from")].push_back(std::move(message->payload));
  }
  // It may have died while LibTorch was loading, before this process could ask to die with it.
  if (channel_.closed()) throw std::runtime_error("the supervisor is gone");
}

void Link::wait_for_messages() {
  channel_.wait(1);
  take_messages();
}

Job Link::receive_job() {
  while (!job_) wait_for_messages();
  return *job_;
}

void Link::beat() {
  if (const double now = steady_seconds(); now - last_beat_ > 0.2) {
    last_beat_ = now;
    channel_.send({{{"type", "beat"}}});
  }
}

bool Link::stop_requested() {
  take_messages();
  return stop_;
}

void Link::warn(const std::string& text) {
  log::warn("{}", text);
  channel_.send({{{"type", "warning"}, {"text", text}}});
}

void Link::finish(Json report) {
  report["type"] = "report";
  channel_.send({std::move(report)});
  channel_.flush();
}

void Link::send_to(int member, std::string_view bytes) {
  channel_.send({{{"type", "relay"}, {"to", member}}, std::string(bytes)});
  channel_.flush();
}

std::string Link::receive_from(int member) {
  std::deque<std::string>& queue = relayed_[member];
  while (queue.empty()) wait_for_messages();
  std::string bytes = std::move(queue.front());
  queue.pop_front();
  return bytes;
}

}  // namespace cleanfold
