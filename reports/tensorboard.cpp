#include "reports/tensorboard.hpp"

#include <boost/crc.hpp>

#include <bit>

#include "base/hash.hpp"
#include "records/history.hpp"
#include "records/outputs.hpp"
#include "records/scores.hpp"

namespace cleanfold::reports {
namespace {

std::string little_endian(std::uint64_t value, int bytes) {
  std::string encoded;
  for (int i = 0; i < bytes; ++i) encoded += static_cast<char>(value >> (8 * i));
  return encoded;
}

// A minimal protobuf encoder. Events need only these four field types, so the library is not linked.
class ProtocolBuffer {
 public:
  ProtocolBuffer& integer(int field, std::uint64_t value) { return key(field, 0).varint(value); }
  ProtocolBuffer& real(int field, double value) {
    return key(field, 1).raw(little_endian(std::bit_cast<std::uint64_t>(value), 8));
  }
  ProtocolBuffer& text(int field, std::string_view value) {
    return key(field, 2).varint(value.size()).raw(value);
  }
  ProtocolBuffer& single(int field, float value) {
    return key(field, 5).raw(little_endian(std::bit_cast<std::uint32_t>(value), 4));
  }
  const std::string& bytes() const { return bytes_; }

 private:
  ProtocolBuffer& key(int field, int type) { return varint(field << 3 | type); }
  ProtocolBuffer& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }
  ProtocolBuffer& raw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }

  std::string bytes_;
};

// The fields of TensorFlow's Event, Summary and Summary.Value.
constexpr int event_wall_time = 1, event_step = 2, event_file_version = 3, event_summary = 5;
constexpr int summary_value = 1;
constexpr int value_tag = 1, value_simple = 2;

// TFRecord follows each part with its CRC-32C, rotated and offset.
std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + little_endian(std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U, 4);
}

std::string record(const ProtocolBuffer& event) {
  return with_checksum(little_endian(event.bytes().size(), 8)) + with_checksum(event.bytes());
}

void add_scalars(ProtocolBuffer& summary, const std::string& section, const Json& values) {
  for (const auto& [name, value] : values.items()) {
    if (!value.is_number() || !std::isfinite(value.get<double>()) || name == "epoch") continue;
    const std::string tag = section + '/' + (name.starts_with("train_") ? name.substr(6) : name);
    summary.text(summary_value,
                 ProtocolBuffer().text(value_tag, tag).single(value_simple, value.get<float>()).bytes());
  }
}

std::string events_of(const records::FoldFiles& files, double began) {
  std::string bytes =
      record(ProtocolBuffer().real(event_wall_time, began).text(event_file_version, "brain.Event:2"));
  const records::FoldResult result = records::read_result(files);
  std::map<int, ProtocolBuffer> epochs;
  for (const records::Epoch& epoch : records::read_history(files)) {
    ProtocolBuffer& summary = epochs[epoch.epoch];
    add_scalars(summary, "train", epoch);
    add_scalars(summary, "validation", records::metric_values(epoch.validation));
  }
  if (result.is_done() && result.training)
    add_scalars(epochs[result.training->scored_epoch], "held_out", records::metric_values(result.metrics));
  for (const auto& [epoch, summary] : epochs) {
    bytes += record(ProtocolBuffer()
                        .real(event_wall_time, began)
                        .integer(event_step, epoch)
                        .text(event_summary, summary.bytes()));
  }
  return bytes;
}

}  // namespace

void write_event_files(const records::RunRecord& run) {
  Manifest manifest = records::run_manifest(run.folder);
  for (const records::FoldKey& key : run.keys_with_finals()) {
    const records::FoldFiles files = run.files_of(key);
    const std::vector<records::Attempt> attempts = records::read_attempts(files);
    if (attempts.empty()) continue;
    const std::string bytes = events_of(files, attempts.front().started);
    // Format 1 had no manifest, so claim its event file. TensorBoard would still show a file set aside.
    if (run.first_format == 1 && fs::exists(files.events) && !manifest.lists(files.events))
      manifest.add(files.events, hash_file(files.events));
    if (!fs::exists(files.events) || read_file(files.events) != bytes)
      manifest.write(files.events, bytes, Durability::unsynced);
  }
}

}  // namespace cleanfold::reports
