#include "tests/checkpoints/mock_server.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <system_error>

#include "base/text.hpp"

namespace cleanfold::test {

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(listener_.get(), generic, size) != 0 || ::listen(listener_.get(), 16) != 0 ||
      ::getsockname(listener_.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the mock server");
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    while (const Descriptor client{::accept(listener_.get(), nullptr, nullptr)}) answer(client);
  });
}

MockServer::~MockServer() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::vector<HttpRequest> MockServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void MockServer::answer(const Descriptor& client) {
  std::string text;
  char letter = 0;
  while (!text.ends_with("\r\n\r\n")) {
    if (::recv(client.get(), &letter, 1, 0) != 1) return;
    text += letter;
  }
  const auto words = split(text, ' ');
  HttpRequest request{words.at(0), words.at(1)};
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with("Authorization:")) request.authorization = trim(line.substr(line.find(' ')));
  }

  const std::scoped_lock lock(mutex_);
  requests_.push_back(request);
  HttpReply reply = handler_(request);
  if (reply.status == 0) {
    ::recv(client.get(), &letter, 1, 0);
    return;
  }
  reply.headers.try_emplace("Content-Length", std::to_string(reply.body.size()));
  text = fmt::format("HTTP/1.1 {} Mock\r\nConnection: close\r\n", reply.status);
  for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n" + (request.method == "HEAD" ? "" : reply.body);
  ::send(client.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace cleanfold::test
