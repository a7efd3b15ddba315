#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cleanfold::datasets {

// The protocol between cleanfold and cleanfold-dicom, over a stream socket.
//
// - A request is MessagePack. For a header it has "path". For pixels it also has "bytes", their decoded size,
//   and "room", from the reply for the header.
// - A reply is two messages: MessagePack with "error" or the members of ParsedDicom, and then the pixels.

/// False if the other end has gone.
bool send_message(int socket, std::string_view bytes);
/// Empty if the other end has gone, or announces more than `most` bytes.
std::optional<std::string> receive_message(int socket, std::size_t most);

}  // namespace cleanfold::datasets
