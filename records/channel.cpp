#include "records/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cmath>
#include <cstring>

namespace cleanfold::records {

void Channel::send(const Message& message) {
  const std::string bytes = encode_message(message);
  const std::uint64_t size = bytes.size();
  outgoing_.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
  write_some();
}

void Channel::write_some() {
  while (sent_ < outgoing_.size()) {
    const ssize_t count = ::send(socket_.get(), outgoing_.data() + sent_, outgoing_.size() - sent_,
                                 MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) break;  // the other end has closed the socket
    sent_ += static_cast<std::size_t>(count);
  }
  outgoing_.clear();
  sent_ = 0;
}

std::optional<Message> Channel::receive() {
  write_some();
  std::array<char, 65536> block;
  while (!closed_) {
    const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    closed_ = count <= 0;
    if (count > 0) incoming_.append(block.data(), static_cast<std::size_t>(count));
  }
  std::uint64_t size = 0;
  if (incoming_.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, incoming_.data(), sizeof size);
  if (incoming_.size() - sizeof size < size) return std::nullopt;
  Message message = decode_message(std::string_view(incoming_).substr(sizeof size, size));
  incoming_.erase(0, sizeof size + size);
  return message;
}

void Channel::wait(double seconds) const {
  pollfd watched{socket_.get(), static_cast<short>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT)), 0};
  const timespec limit{static_cast<time_t>(seconds), static_cast<long>(std::fmod(seconds, 1) * 1e9)};
  ::ppoll(&watched, 1, &limit, nullptr);
}

void Channel::flush() {
  for (write_some(); !outgoing_.empty(); write_some()) wait(1);
}

}  // namespace cleanfold::records
