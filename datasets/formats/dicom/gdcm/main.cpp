// cleanfold-dicom runs GDCM for cleanfold. GDCM allocates whatever a file claims and aborts on some damage,
// so it gets a process of its own, with limits on memory and time.

#include <boost/interprocess/streams/bufferstream.hpp>
#include <gdcmMediaStorage.h>
#include <gdcmReader.h>
#include <gdcmTrace.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "base/files.hpp"
#include "datasets/formats/dicom/gdcm/attributes.hpp"
#include "datasets/formats/dicom/gdcm/pixels.hpp"
#include "datasets/formats/dicom/message.hpp"

namespace cleanfold::datasets {
namespace {

using nlohmann::json;

void limit(int resource, rlim_t most) {
  rlimit limits{};
  ::getrlimit(resource, &limits);
  limits.rlim_cur = std::min(most, limits.rlim_max);
  ::setrlimit(resource, &limits);
}

// Limits memory and CPU time in proportion to `bytes`. The worst cases are JPEG 2000, per byte of pixels, and
// a header with many frames, per byte of header.
void limit_to(std::size_t bytes) {
  limit(RLIMIT_AS, (rlim_t{256} << 20) + 16 * bytes);
  limit(RLIMIT_CPU, std::clock() / CLOCKS_PER_SEC + 10 + bytes / 500'000);
}

bool is_of_an_image(const gdcm::File& file) {
  gdcm::MediaStorage storage;
  const bool known = storage.SetFromDataSet(file.GetDataSet()) || storage.SetFromHeader(file.GetHeader());
  return known && gdcm::MediaStorage::IsImage(storage);
}

json answer(const json& request, std::string& pixels) {
  const std::string path = request.at("path");
  const std::size_t size = std::filesystem::file_size(path);
  const std::size_t bytes = request.value("bytes", std::size_t{0});
  limit_to(size + bytes);
  // Read from memory: GDCM calls tellg() at every attribute, which on a file stream is a system call.
  const MappedFile mapped(path);
  boost::interprocess::ibufferstream stream(mapped.bytes().data(), mapped.bytes().size());
  gdcm::Reader reader;
  reader.SetStream(stream);
  if (!(bytes > 0 ? reader.Read() : reader.ReadUpToTag(pixel_data_tag(), {pixel_data_tag()})))
    throw Refusal("damaged DICOM file: it is truncated or cannot be parsed; copy or export it again");

  const gdcm::File& file = reader.GetFile();
  const gdcm::TransferSyntax& syntax = file.GetHeader().GetDataSetTransferSyntax();
  const char* uid = syntax.GetString();
  json reply{{"attributes", attributes_of(file.GetDataSet())},
             {"syntax", uid != nullptr ? uid : ""},
             {"is_of_an_image", is_of_an_image(file)}};
  if (bytes > 0) {
    DecodedPixels decoded = decode_pixels(file, reply["attributes"], bytes, request.at("room"));
    pixels = std::move(decoded.bytes);
    reply.update(
        {{"colours", decoded.colours}, {"planar", decoded.planar}, {"precision", decoded.precision}});
  } else if (const gdcm::ByteValue* floats = float_pixels(file.GetDataSet())) {
    reply["room"] = std::min<std::size_t>(floats->GetLength(), size);
  } else {
    const std::streamoff place = stream.tellg();
    const std::size_t left = place < 0 ? 0 : size - place;
    // The stream position is meaningless if the file is deflated, or if GDCM has read ahead to repair it.
    reply["room"] = syntax.IsEncoded() || (syntax.IsEncapsulated() && left == 0) ? size : left;
  }
  return reply;
}

json answer_or_error(const std::string& request, std::string& pixels) {
  try {
    return answer(json::from_msgpack(request), pixels);
  } catch (const Refusal& refusal) {
    return {{"error", refusal.what()}};
  } catch (const std::bad_alloc&) {
    return {{"error", "damaged DICOM file: it claims more data than it can hold; copy or export it again"}};
  } catch (...) {  // GDCM throws strings too
    return {{"error", "damaged DICOM file: GDCM cannot read it; copy or export it again"}};
  }
}

}  // namespace
}  // namespace cleanfold::datasets

int main() try {
  using namespace cleanfold;
  using namespace cleanfold::datasets;
  limit(RLIMIT_CORE, 0);  // a core dump would hold a patient's data
  gdcm::Trace::WarningOff();
  gdcm::Trace::ErrorOff();
  while (const auto request = receive_message(STDIN_FILENO, 1 << 16)) {
    std::string pixels;
    std::string reply;
    json::to_msgpack(answer_or_error(*request, pixels), reply);
    if (!send_message(STDIN_FILENO, reply) || !send_message(STDIN_FILENO, pixels)) break;
  }
  return 0;
} catch (...) {
  return 1;
}
