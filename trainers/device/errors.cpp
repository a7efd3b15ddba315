#include "trainers/device/errors.hpp"

#include <c10/util/Exception.h>

#include <mutex>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"

namespace cleanfold::trainers {
namespace {

class WarningLog final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override {
    const std::string line = warning.msg().substr(0, warning.msg().find('\n'));
    if (line.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (seen_.insert(line).second) log::warn("LibTorch: {}", line);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> seen_;
};

}  // namespace

std::string short_message(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  const std::string text(trim(torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()));
  const auto lines = split(text, '\n');
  return text.find("Traceback of TorchScript") == std::string::npos ? lines.front() : lines.back();
}

bool is_out_of_memory(const std::exception& error) {
  // TorchScript rethrows with another exception type, so only the message identifies the error.
  const std::string text = short_message(error);
  const auto says = [&](const char* words) { return text.find(words) != std::string::npos; };
  return says("out of memory") || says("can't allocate memory") || says("bad_alloc") ||
         says("ALLOC_FAILED") || says("could not create a memory");
}

std::optional<std::string> remedy_for_model(const std::exception& error) {
  const std::string text = short_message(error);
  if (text.find("to be on the same device") != std::string::npos) {
    return "In model.file, make new tensors with device=x.device, and script the model instead of tracing "
           "it.";
  }
  if (text.find("does not have a deterministic implementation") != std::string::npos) {
    return "Use a network without that operator, or turn cuda.deterministic off.";
  }
  return std::nullopt;
}

void log_torch_warnings() {
  static WarningLog handler;
  c10::WarningUtils::set_warning_handler(&handler);
}

}  // namespace cleanfold::trainers
