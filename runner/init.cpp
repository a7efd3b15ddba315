#include <fmt/format.h>

#include "runner/commands.hpp"

namespace cleanfold {

int init_command(const fs::path& data) {
  fmt::print("[data]\npath = '{}'\n", data.string());
  return exit_done;
}

}  // namespace cleanfold
