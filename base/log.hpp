#pragma once

#include <fmt/format.h>

#include <string_view>

/// Logging through spdlog. This wrapper keeps spdlog's headers, which compile slowly, out of the callers.
namespace cleanfold::log {

enum class Level { info, warning, error };

enum class Style {
  console,      // `warning: text`
  timestamped,  // for a worker, whose standard error is its fold's log.txt
};

/// Sends the log to standard error. Call it once, first.
void start(Style style);
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cleanfold::log
