#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

namespace cleanfold {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!command.variables.contains(std::string(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : command.variables) {
    if (!value.empty()) entries.push_back(name + '=' + value);
  }
  return entries;
}

Exit Exit::of_status(int status) {
  return WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
}

std::string Exit::describe() const {
  if (!known) return "an unknown status";
  return signal != 0 ? fmt::format("signal {} ({})", signal, ::strsignal(signal))
                     : fmt::format("exit status {}", code);
}

Process::Process(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Duplicate the sources to high numbers first, so that one dup2 cannot overwrite the source of another.
  std::vector<Descriptor> sources;
  for (const auto& [target, source] : command.descriptors) {
    sources.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, 16));
    posix_spawn_file_actions_adddup2(&actions, sources.back().get(), target);
  }

  sigset_t blocked;
  sigemptyset(&blocked);
  if (command.blocks_stop_signals) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) sigaddset(&blocked, number);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETSIGMASK | (command.blocks_stop_signals ? POSIX_SPAWN_SETPGROUP : 0));

  const auto environment = environment_of(command);
  const int error = ::posix_spawnp(&pid_, command.arguments.front().c_str(), &actions, &attributes,
                                   pointers_to(command.arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start " + command.arguments.front());
  }
}

Process::~Process() {
  kill();
  wait();
}

void Process::reap(int options) {
  int status = 0;
  const pid_t reaped = ::waitpid(pid_, &status, options);
  if (reaped == pid_) exit_ = Exit::of_status(status);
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

void Process::kill() {
  signal(SIGKILL);
}

void Process::signal(int number) const {
  if (!exit_) ::kill(pid_, number);
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a channel to a process");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor file_in_memory(std::string_view content) {
  Descriptor file(::memfd_create("cleanfold", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content))
    throw std::system_error(errno, std::generic_category(), "cannot pass data to a process");
  return file;
}

Captured run_command(Command command, std::string_view text, const Start& start) {
  const Descriptor input = file_in_memory(text);
  const Descriptor output = file_in_memory();
  const Descriptor errors = file_in_memory();
  command.descriptors = {{0, input.get()}, {1, output.get()}, {2, errors.get()}};
  const Exit exit = start ? start(command)->wait() : Process(command).wait();
  const auto contents = [](const Descriptor& file) {
    return read_file(fmt::format("/proc/self/fd/{}", file.get()));
  };
  return {exit, contents(output), contents(errors)};
}

}  // namespace cleanfold
