#include "base/console.hpp"

#include <fcntl.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/log.hpp"

namespace cleanfold::console {
namespace {

// Global, because the whole process shares one standard output.
std::atomic<bool> write_failed = false;

// The control codes C0, DEL and C1; and Unicode's line separators and bidirectional overrides and isolates,
// which break or reorder the rest of a line.
bool is_control(UChar32 code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escape(std::string_view text, bool one_line) {
  std::string result;
  while (!text.empty()) {
    UChar32 code = 0;
    std::size_t bytes = 0;
    U8_NEXT(text, bytes, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (code < 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (code == '\n' || code == '\t') {
      result += !one_line ? text.substr(0, 1) : code == '\n' ? "\\n" : "\\t";
    } else if (is_control(code)) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(code < 0 ? 1 : bytes);
  }
  return result;
}

// Closes a duplicate of the descriptor, because NFS reports a full disk only on close.
void send(std::string_view bytes) {
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() &&
                       std::fflush(stdout) == 0 && ::close(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) == 0;
  if (!written && !write_failed.exchange(true))
    log::error("cannot write to standard output: {}", std::strerror(errno));
}

}  // namespace

std::string printable(std::string_view text) {
  return escape(text, /*one_line=*/false);
}

std::string printable_line(std::string_view text) {
  return escape(text, /*one_line=*/true);
}

void reserve_standard_streams() {
  // A new descriptor gets the lowest number that is free.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

void write(std::string_view text) {
  send(printable(text));
}

void write_verbatim(std::string_view text) {
  ::isatty(STDOUT_FILENO) != 0 ? write(text) : send(text);
}

bool output_failed() {
  return write_failed || std::fflush(stdout) != 0 || std::ferror(stdout) != 0;
}

}  // namespace cleanfold::console
