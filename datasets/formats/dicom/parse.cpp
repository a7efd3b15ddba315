#include "datasets/formats/dicom/parse.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/process.hpp"
#include "datasets/formats/dicom/message.hpp"

namespace cleanfold::datasets {
namespace {

using nlohmann::json;

constexpr std::size_t max_header_bytes = 1 << 28;

struct Parser {
  std::pair<Descriptor, Descriptor> ends = socket_pair();
  Descriptor nowhere = open_file("/dev/null", O_WRONLY);
  Process process{{.arguments = {executable_path().parent_path() / "cleanfold-dicom"},
                   .descriptors = {{0, ends.second.get()}, {1, nowhere.get()}, {2, nowhere.get()}},
                   .blocks_stop_signals = true}};

  Parser() { ends.second = Descriptor(); }
};

ParsedDicom parse(const fs::path& path, json request) {
  open_file(path, O_RDONLY);  // throws with the reason if the file cannot be opened
  // The helper process is reused only after a success, as a damaged file may have corrupted its state.
  thread_local std::unique_ptr<Parser> kept;
  std::unique_ptr<Parser> parser = kept ? std::move(kept) : std::make_unique<Parser>();
  const int socket = parser->ends.first.get();
  request["path"] = fs::absolute(path).string();
  std::string packed;
  json::to_msgpack(request, packed);
  const auto header = send_message(socket, packed) ? receive_message(socket, max_header_bytes) : std::nullopt;
  auto pixels = header ? receive_message(socket, request.value("bytes", std::size_t{0})) : std::nullopt;
  if (!header || !pixels) {
    parser->ends.first = Descriptor();
    throw InputError(
        fmt::format("the DICOM decoder ended with {}, most likely as the file is damaged; copy or "
                    "export it again",
                    parser->process.wait().describe()));
  }
  json reply = json::from_msgpack(*header);
  if (reply.contains("error")) throw InputError(reply["error"].get<std::string>());
  kept = std::move(parser);
  return {.attributes = DicomAttributes(std::move(reply.at("attributes"))),
          .syntax = reply.at("syntax"),
          .is_of_an_image = reply.at("is_of_an_image"),
          .room = reply.value("room", std::size_t{0}),
          .pixels = std::move(*pixels),
          .colours = reply.value("colours", ""),
          .planar = reply.value("planar", false),
          .precision = reply.value("precision", 0)};
}

}  // namespace

ParsedDicom parse_dicom_header(const fs::path& path) {
  return parse(path, json::object());
}

ParsedDicom parse_dicom_pixels(const fs::path& path, std::size_t bytes, std::size_t room) {
  return parse(path, {{"bytes", bytes}, {"room", room}});
}

}  // namespace cleanfold::datasets
