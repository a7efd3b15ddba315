#include "base/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace cleanfold::log {
namespace {

// `warning: ` and `error: `, and nothing for the ordinary lines.
class LevelPrefix final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&, spdlog::memory_buf_t& out) override {
    if (message.level == spdlog::level::info) return;
    const std::string_view prefix = message.level == spdlog::level::warn ? "warning: " : "error: ";
    out.append(prefix.data(), prefix.data() + prefix.size());
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<LevelPrefix>(); }
};

}  // namespace

void start(Style style) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<LevelPrefix>('*').set_pattern(style == Style::console ? "%^%*%$%v"
                                                                            : "%Y-%m-%d %T %*%v");
  const auto logger = spdlog::stderr_color_mt("cleanfold");
  logger->set_formatter(std::move(formatter));
  spdlog::set_default_logger(logger);
}

void write(Level level, std::string_view message) {
  const auto severity = level == Level::info      ? spdlog::level::info
                        : level == Level::warning ? spdlog::level::warn
                                                  : spdlog::level::err;
  spdlog::log(severity, message);
}

}  // namespace cleanfold::log
