#include "runner/scratch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.hpp"
#include "datasets/cache/leftovers.hpp"
#include "runner/exit_status.hpp"
#include "runner/signals.hpp"

namespace cleanfold::runner {
namespace {

// The remover is a shell, because `killall cleanfold` would also kill a second cleanfold process. Its input
// closes when this process and its workers have all ended.
constexpr const char* remover_script =
    R"(trap '' INT TERM HUP USR1 USR2; read -r line; command -p rm -rf -- "$1")";
constexpr int first_private_descriptor = 16;  // above every descriptor that a Command assigns

void remove_abandoned(const fs::path& parent, const std::string& prefix) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename();
    struct stat status{};
    if (name.starts_with(prefix) && datasets::writer_has_ended(name) &&
        ::lstat(entry.path().c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == ::geteuid()) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

// Retry, because threads that are still decoding can make the removal fail.
void remove_folder(const fs::path& folder) {
  std::error_code error;
  for (int pass = 0; pass == 0 || (error && pass < 10); ++pass) fs::remove_all(folder, error);
}

}  // namespace

Scratch::Scratch(const fs::path& parent, const std::string& prefix)
    : path_(fs::absolute(parent) / (prefix + datasets::writer_stamp())) {
  handle_stop_signals(OnStop::record);
  fs::create_directories(parent);
  remove_abandoned(parent, prefix);
  const auto [mine, theirs] = socket_pair();
  remover_.emplace(Command{.arguments = {"/bin/sh", "-c", remover_script, "sh", path_},
                           .descriptors = {{STDIN_FILENO, theirs.get()}},
                           .blocks_stop_signals = true});
  lifeline_ = Descriptor(::fcntl(mine.get(), F_DUPFD, first_private_descriptor));  // workers inherit it
  if (::mkdir(path_.c_str(), S_IRWXU) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write in " + display_path(parent));
  watch_ = std::jthread([this](const std::stop_token& token) {
    while (!token.stop_requested() && !stop_requested()) sleep_seconds(0.005);
    if (!stop_requested()) return;
    remove_folder(path_);
    std::_Exit(exit_stopped);
  });
}

Scratch::~Scratch() {
  watch_ = {};
  remove_folder(path_);
}

}  // namespace cleanfold::runner
