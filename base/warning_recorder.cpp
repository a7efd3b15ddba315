#include "base/warning_recorder.hpp"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <mutex>

namespace cleanfold::log {

class WarningRecorder::Sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::vector<std::string> warnings() {
    const std::scoped_lock lock(mutex_);
    return warnings_;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (message.level == spdlog::level::warn)
      warnings_.emplace_back(message.payload.data(), message.payload.size());
  }
  void flush_() override {}

  std::vector<std::string> warnings_;
};

WarningRecorder::WarningRecorder() : sink_(std::make_shared<Sink>()) {
  spdlog::default_logger()->sinks().push_back(sink_);
}

WarningRecorder::~WarningRecorder() {
  std::erase(spdlog::default_logger()->sinks(), sink_);
}

std::vector<std::string> WarningRecorder::warnings() const {
  return sink_->warnings();
}

}  // namespace cleanfold::log
