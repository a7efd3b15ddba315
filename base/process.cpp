#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "base/files.hpp"

namespace cleanfold {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(name + '=' + value);
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string Exit::describe() const {
  return signal != 0 ? fmt::format("signal {} ({})", signal, ::strsignal(signal))
                     : fmt::format("exit status {}", code);
}

Process::Process(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // By way of high numbers, so that filling one target cannot close the source of another.
  std::vector<Descriptor> sources;
  for (const auto& [target, source] : command.descriptors) {
    sources.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, 16));
    posix_spawn_file_actions_adddup2(&actions, sources.back().get(), target);
  }

  sigset_t blocked;
  sigemptyset(&blocked);
  if (command.shielded) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) sigaddset(&blocked, number);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | (command.shielded ? POSIX_SPAWN_SETPGROUP : 0));

  const auto environment = environment_with(command.variables);
  const int error = ::posix_spawnp(&pid_, command.arguments.front().c_str(), &actions, &attributes,
                                   pointers_to(command.arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start " + command.arguments.front());
  }
}

Process::~Process() {
  signal(SIGKILL);
  wait();
}

void Process::reap(int options) {
  int status = 0;
  const pid_t reaped = ::waitpid(pid_, &status, options);
  if (reaped == pid_) exit_ = WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
  if (reaped < 0 && errno != EINTR) exit_ = Exit{255, 0};
}

std::optional<Exit> Process::poll() {
  if (!exit_) reap(WNOHANG);
  return exit_;
}

Exit Process::wait() {
  while (!exit_) reap(0);
  return *exit_;
}

void Process::signal(int number) const {
  if (!exit_) ::kill(pid_, number);
}

Captured run_command(Command command, std::string_view text) {
  // Files in memory, unlike pipes, never make the child wait for a reader.
  const Descriptor input(::memfd_create("input", MFD_CLOEXEC));
  if (::pwrite(input.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.arguments.front());
  }
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC));
  const Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  command.descriptors = {{0, input.get()}, {1, output.get()}, {2, errors.get()}};
  const Exit exit = Process(command).wait();
  const auto contents = [](const Descriptor& file) {
    return read_file(fmt::format("/proc/self/fd/{}", file.get()));
  };
  return {exit, contents(output), contents(errors)};
}

}  // namespace cleanfold
