#include "base/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/console.hpp"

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
  std::string text = console::printable(message);
  // Indent continuation lines, so that a line feed in a name cannot fake a separate message.
  for (std::size_t at = 0; level != Level::info && (at = text.find('\n', at)) != std::string::npos;) {
    ++at;
    if (at < text.size() && text[at] != ' ') text.insert(at, "  ");
  }
  spdlog::log(severity, std::string_view(text));
}

}  // namespace cleanfold::log
