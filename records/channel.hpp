#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/files.hpp"
#include "records/messages.hpp"

namespace cleanfold::records {

/// The file descriptor of a worker's channel.
inline constexpr int worker_channel = 3;

/// Messages over a local socket. Only wait() and flush() block.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  void send(const Message& message);
  std::optional<Message> receive();
  /// Returns when there may be something to receive or room to send, or after `seconds`.
  void wait(double seconds) const;
  void flush();
  bool closed() const { return closed_; }

 private:
  void write_some();

  Descriptor socket_;
  std::string incoming_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  bool closed_ = false;
};

}  // namespace cleanfold::records
