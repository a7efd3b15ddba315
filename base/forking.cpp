#include "base/forking.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <span>

#include "base/machine.hpp"

// The protocol:
// 1. The server (the template) forks a child for each connection, and the child sends its process id.
// 2. The client sends descriptors: a file with the command, the lifeline socket, and the command's own.
// 3. When the child has ended, the server sends its wait status.

namespace cleanfold {
namespace {

constexpr int listener_descriptor = 3;
constexpr int lifeline_descriptor = 4;
constexpr int first_private_descriptor = 16;  // above any that a command names
constexpr std::size_t most_descriptors = 16;
constexpr std::size_t room_for_title = 200;
constexpr double seconds_for_status = 10;  // how long to wait for an ended child's status from the server

// The first byte of each string in the command file gives the string's kind.
constexpr char argument_tag = 'a';
constexpr char variable_tag = 'v';
constexpr char descriptor_tag = 'd';

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot set up a worker");
  return result;
}

// An abstract socket leaves no file behind. It has no permissions either, so both sides check the peer's uid.
sockaddr_un socket_address(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

bool is_this_users(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == ::geteuid();
}

bool readable(const Descriptor& socket, double seconds) {
  const double deadline = steady_seconds() + seconds;
  pollfd watched{socket.get(), POLLIN, 0};
  for (;;) {
    const int ready = ::poll(&watched, 1, static_cast<int>(std::ceil(seconds * 1000)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
    seconds = std::max(deadline - steady_seconds(), 0.0);
  }
}

void send_number(const Descriptor& socket, int number) {
  ::send(socket.get(), &number, sizeof number, MSG_NOSIGNAL);
}

std::optional<int> receive_number(const Descriptor& socket) {
  int number = 0;
  const bool whole = ::recv(socket.get(), &number, sizeof number, MSG_DONTWAIT) == sizeof number;
  return whole ? std::optional(number) : std::nullopt;
}

struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

bool send_descriptors(const Descriptor& socket, std::span<const int> descriptors) {
  if (descriptors.size() > most_descriptors) return false;
  DescriptorMessage parcel;
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  parcel.message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  return ::sendmsg(socket.get(), &parcel.message, MSG_NOSIGNAL) == 1;
}

std::vector<Descriptor> receive_descriptors(Descriptor socket) {
  DescriptorMessage parcel;
  const bool received = ::recvmsg(socket.get(), &parcel.message, 0) == 1;
  const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  if (!received || header == nullptr) return {};
  std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
  std::vector<Descriptor> descriptors;
  for (const int number : numbers)
    descriptors.emplace_back(::fcntl(Descriptor(number).get(), F_DUPFD_CLOEXEC, first_private_descriptor));
  return descriptors;
}

class ForkedChild final : public Child {
 public:
  ForkedChild(pid_t pid, Descriptor connection, Descriptor lifeline)
      : pid_(pid), connection_(std::move(connection)), lifeline_(std::move(lifeline)) {}
  ~ForkedChild() override {
    kill();
    wait();
  }

  pid_t pid() const override { return pid_; }

  std::optional<Exit> poll() override {
    if (exit_) return exit_;
    if (connection_ && readable(connection_, 0)) {
      if (const auto status = receive_number(connection_)) return exit_ = Exit::of_status(*status);
      connection_ = Descriptor();
    }
    if (!readable(lifeline_, 0)) return std::nullopt;
    give_up_at_ = std::min(give_up_at_, steady_seconds() + seconds_for_status);
    if (!connection_ || steady_seconds() > give_up_at_) exit_ = Exit{.known = false};
    return exit_;
  }

  Exit wait() override {
    while (!poll()) readable(connection_ ? connection_ : lifeline_, 1);
    return *exit_;
  }

  // Either shutdown kills the child. Unlike a signal, neither can hit a later process with the same id.
  void kill() override {
    ::shutdown(lifeline_.get(), SHUT_WR);
    if (connection_) ::shutdown(connection_.get(), SHUT_WR);
  }

 private:
  pid_t pid_;
  Descriptor connection_;
  Descriptor lifeline_;
  std::optional<Exit> exit_;
  double give_up_at_ = INFINITY;
};

// The server's loop. Returns only in a child, with its connection; the server's descriptors are then closed.
Descriptor fork_for_each_connection() {
  Descriptor listener(listener_descriptor);
  Descriptor lifeline(lifeline_descriptor);
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &child_ended, nullptr);
  const Descriptor endings(checked(::signalfd(-1, &child_ended, SFD_NONBLOCK)));

  struct Client {
    pid_t child;
    Descriptor connection;
    bool killed = false;
  };
  std::vector<Client> clients;
  while (lifeline || !clients.empty()) {
    std::vector<pollfd> watched;
    for (const Client& client : clients)
      watched.push_back({client.killed ? -1 : client.connection.get(), POLLRDHUP, 0});
    for (const int own : {listener.get(), lifeline.get(), endings.get()}) watched.push_back({own, POLLIN, 0});
    ::poll(watched.data(), watched.size(), -1);

    for (std::size_t i = 0; i < clients.size(); ++i) {
      if (watched[i].revents != 0) clients[i].killed = ::kill(clients[i].child, SIGKILL) == 0;
    }
    for (signalfd_siginfo ignored{}; ::read(endings.get(), &ignored, sizeof ignored) > 0;) {
    }
    for (int status = 0, pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto client = std::ranges::find(clients, pid, &Client::child);
      if (client == clients.end()) continue;
      send_number(client->connection, status);
      clients.erase(client);
    }
    if (lifeline && readable(lifeline, 0)) {
      lifeline = Descriptor();
      listener = Descriptor();
    }
    if (!listener) continue;
    Descriptor connection(::accept(listener.get(), nullptr, nullptr));
    if (!connection && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) listener = Descriptor();
    if (!connection || !is_this_users(connection)) continue;
    const pid_t child = ::fork();
    if (child == 0) {
      ::sigprocmask(SIG_UNBLOCK, &child_ended, nullptr);
      return connection;
    }
    if (child > 0) clients.push_back({child, std::move(connection)});
  }
  std::_Exit(0);
}

// Makes the kernel send SIGKILL to this process as soon as the lifeline's other end is shut down or closed.
void die_when_closed(const Descriptor& lifeline) {
  const int kept = checked(::fcntl(lifeline.get(), F_DUPFD_CLOEXEC, first_private_descriptor));
  ::fcntl(kept, F_SETOWN, ::getpid());
  ::fcntl(kept, F_SETSIG, SIGKILL);
  ::fcntl(kept, F_SETFL, O_ASYNC);
  if (readable(lifeline, 0)) ::raise(SIGKILL);
}

// Overwrites the memory of argv, which is where ps reads the command line.
void set_title(std::span<char> room, const std::vector<std::string>& words) {
  std::string title;
  for (const std::string& word : words) title += word + '\0';
  std::ranges::fill(room, '\0');
  title.copy(room.data(), room.size() - 1);
}

}  // namespace

ForkServer::ForkServer(const std::string& program) : address_("cleanfold-" + unique_token()) {
  const Descriptor listener(checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  const sockaddr_un address = socket_address(address_);
  checked(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address));
  checked(::listen(listener.get(), SOMAXCONN));
  auto [mine, theirs] = socket_pair();
  const Descriptor nothing = open_file("/dev/null", O_RDWR);
  process_.emplace(
      Command{.arguments = {program, std::string(template_argument), std::string(room_for_title, ' ')},
              .descriptors = {{0, nothing.get()},
                              {1, nothing.get()},
                              {2, nothing.get()},
                              {listener_descriptor, listener.get()},
                              {lifeline_descriptor, theirs.get()}},
              .blocks_stop_signals = true});
  lifeline_ = std::move(mine);
}

std::vector<std::string> serve_forks(int argc, char** argv) {
  if (std::distance(fs::directory_iterator("/proc/self/task"), {}) != 1) std::_Exit(1);
  const std::span title(argv[0], argv[argc - 1] + std::strlen(argv[argc - 1]) + 1);
  set_title(title, {argv[0], argv[1]});

  Descriptor connection = fork_for_each_connection();
  ::setpgid(0, 0);
  send_number(connection, ::getpid());
  const std::vector<Descriptor> received = receive_descriptors(std::move(connection));
  if (received.size() < 2) std::_Exit(1);  // the client has timed out
  die_when_closed(received[1]);

  std::vector<std::string> arguments;
  std::size_t next = 2;
  *environ = nullptr;  // clearenv() would make environ itself null, which not all of its readers expect
  const MappedFile command(fmt::format("/proc/self/fd/{}", received[0].get()));
  for (std::string_view rest = command.bytes(); !rest.empty();) {
    const char tag = rest.front();
    const std::string text = rest.data() + 1;
    rest.remove_prefix(text.size() + 2);
    if (tag == argument_tag) arguments.push_back(text);
    if (tag == variable_tag) ::putenv(::strdup(text.c_str()));
    if (tag == descriptor_tag) checked(::dup2(received.at(next++).get(), std::stoi(text)));
  }
  set_title(title, arguments);
  return {arguments.begin() + 1, arguments.end()};
}

Forked fork_from(const std::string& address, const Command& command, double patience) {
  Descriptor connection(checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  const sockaddr_un name = socket_address(address);
  if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0)
    return {.template_is_gone = errno != EAGAIN};
  if (!is_this_users(connection)) return {.template_is_gone = true};

  std::string text;
  for (const std::string& argument : command.arguments) text += argument_tag + argument + '\0';
  for (const std::string& entry : environment_of(command)) text += variable_tag + entry + '\0';
  for (const auto& entry : command.descriptors) text += descriptor_tag + std::to_string(entry.first) + '\0';
  const Descriptor file = file_in_memory(text);
  auto [mine, theirs] = socket_pair();
  std::vector<int> descriptors = {file.get(), theirs.get()};
  for (const auto& entry : command.descriptors) descriptors.push_back(entry.second);

  if (!readable(connection, patience)) return {};
  const std::optional<int> pid = receive_number(connection);
  if (!pid || !send_descriptors(connection, descriptors)) return {.template_is_gone = true};
  return {std::make_unique<ForkedChild>(*pid, std::move(connection), std::move(mine))};
}

}  // namespace cleanfold
