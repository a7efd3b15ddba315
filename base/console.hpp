#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

/// Standard output. A write that fails is logged, and the command goes on; see output_failed().
namespace cleanfold::console {

/// Escapes everything that a terminal would interpret, except line feeds and tabs. A control character
/// becomes `\u001b`, which means the same in a JSON or TOML string. An invalid UTF-8 byte becomes `\x9b`.
std::string printable(std::string_view text);
/// Like printable(), for text that must stay on one line: line feeds and tabs become `\n` and `\t`.
std::string printable_line(std::string_view text);

/// Occupies the descriptor of each closed standard stream, so that no file opened later gets that number.
/// Writes to a closed stream still fail.
void reserve_standard_streams();

/// For text that people read, and for JSON and TOML. The text is escaped with printable().
void write(std::string_view text);
/// For a script, a path or a table that a program may read. Escaped only if the output is a terminal.
void write_verbatim(std::string_view text);
bool output_failed();

template <class... Args>
void print(fmt::format_string<Args...> format, Args&&... args) {
  write(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cleanfold::console
