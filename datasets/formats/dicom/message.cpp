#include "datasets/formats/dicom/message.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <span>

namespace cleanfold::datasets {
namespace {

template <class Byte>
bool transfer(std::span<Byte> bytes, const auto& some) {
  while (!bytes.empty()) {
    const ssize_t count = some(bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace

bool send_message(int socket, std::string_view bytes) {
  const auto send = [&](auto rest) { return ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL); };
  const std::size_t size = bytes.size();
  return transfer(std::as_bytes(std::span<const std::size_t>(&size, 1)), send) &&
         transfer(std::span(bytes), send);
}

std::optional<std::string> receive_message(int socket, std::size_t most) {
  const auto receive = [&](auto rest) { return ::recv(socket, rest.data(), rest.size(), MSG_WAITALL); };
  std::size_t size = 0;
  if (!transfer(std::as_writable_bytes(std::span<std::size_t>(&size, 1)), receive) || size > most)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!transfer(std::span(bytes), receive)) return std::nullopt;
  return bytes;
}

}  // namespace cleanfold::datasets
