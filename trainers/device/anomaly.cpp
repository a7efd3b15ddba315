#include "trainers/device/anomaly.hpp"

#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/engine.h>

namespace cleanfold::trainers {
namespace {

namespace autograd = torch::autograd;

struct NoBacktrace final : autograd::AnomalyMetadata {
  void store_stack() override {}
  void print_stack(const std::string&) override {}
};

struct Engine final : autograd::Engine {
  std::unique_ptr<autograd::AnomalyMetadata> make_anomaly_metadata() override {
    return std::make_unique<NoBacktrace>();
  }
};

}  // namespace

AnomalyMode::AnomalyMode(bool enabled) : was_enabled_(autograd::AnomalyMode::is_enabled()) {
  autograd::AnomalyMode::set_enabled(enabled);
}

AnomalyMode::~AnomalyMode() {
  autograd::AnomalyMode::set_enabled(was_enabled_);
}

std::optional<std::string> AnomalyMode::complaint(const std::exception& error) {
  const std::string_view what = error.what();
  if (what.find("returned nan values") == std::string_view::npos) return std::nullopt;
  return std::string(what.substr(0, what.find('\n')));
}

void drop_anomaly_backtraces() {
  autograd::set_default_engine_stub([]() -> autograd::Engine& {
    static Engine engine;
    return engine;
  });
}

}  // namespace cleanfold::trainers
