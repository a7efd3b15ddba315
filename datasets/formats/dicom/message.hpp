#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cleanfold {

// Between cleanfold and cleanfold-dicom, over a stream socket.
//
// A request is MessagePack: {"path"} for a header, and for pixels also the "bytes" that they should unpack to
// and the "room" that the header's reply gave. A reply is two messages: MessagePack with an "error" or the
// members of ParsedDicom, and then the pixels.

/// False if the other end has gone.
bool send_message(int socket, std::string_view bytes);
/// Empty if the other end has gone, or announces more than `most` bytes.
std::optional<std::string> receive_message(int socket, std::size_t most);

}  // namespace cleanfold
