#include "runner/display.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "reports/table.hpp"

namespace cleanfold::runner {
namespace {

constexpr double terminal_interval = 0.25;
constexpr double log_interval = 30;

std::string bar(const records::Progress& progress) {
  constexpr std::int64_t width = 20;
  const std::int64_t filled =
      std::min(width, width * progress.step / std::max<std::int64_t>(progress.steps, 1));
  return '[' + std::string(filled, '#') + std::string(width - filled, '.') + ']';
}

}  // namespace

Display::Display(fs::path run)
    : run_(std::move(run)),
      terminal_(::isatty(STDERR_FILENO) != 0 && environment_variable("TERM").value_or("dumb") != "dumb"),
      last_drawn_(steady_seconds()) {}

void Display::show(const Event& event) {
  if (!event.started.arm.empty()) running_[event.started] = steady_seconds();
  running_.erase(event.ended);
  if (event.waiting >= 0) waiting_ = event.waiting;
  // On a terminal, the fold's bar says that it has started.
  if (event.text.empty() || (terminal_ && !event.started.arm.empty())) return;
  erase();
  log::write(event.level, event.text);
  if (terminal_) draw();
}

void Display::refresh() {
  const double now = steady_seconds();
  if (now - last_drawn_ < (terminal_ ? terminal_interval : log_interval)) return;
  last_drawn_ = now;
  if (terminal_) {
    draw();
    return;
  }
  for (const auto& [key, since] : running_) {
    if (now - since > 5)
      log::info("{}: {}", key.name(), reports::describe_progress(records::read_progress({run_, key})));
  }
}

void Display::draw() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) size = {24, 80};
  std::vector<std::vector<std::string>> rows;
  for (const auto& [key, since] : running_) {
    if (std::ssize(rows) + 3 >= size.ws_row) break;
    const records::Progress progress = records::read_progress({run_, key});
    rows.push_back({key.name(), bar(progress), reports::describe_progress(progress)});
  }
  if (!running_.empty()) rows.push_back({fmt::format("{} running, {} waiting", running_.size(), waiting_)});

  // Truncate the lines: erasing counts lines, which fails if one wraps.
  std::string text = lines_drawn_ > 0 ? fmt::format("\x1b[{}A", lines_drawn_) : "";
  const auto lines = split(align_columns(rows), '\n');
  for (std::size_t i = 0; i < rows.size(); ++i)
    text += "\r" + lines[i].substr(0, size.ws_col - 1) + "\x1b[K\n";
  std::fputs((text + "\x1b[J").c_str(), stderr);
  lines_drawn_ = static_cast<int>(rows.size());
}

void Display::erase() {
  if (lines_drawn_ > 0) std::fprintf(stderr, "\r\x1b[%dA\x1b[J", std::exchange(lines_drawn_, 0));
}

}  // namespace cleanfold::runner
