#include "reports/tensorboard.hpp"

#include <boost/crc.hpp>

#include <bit>

#include "base/hash.hpp"
#include "records/outputs.hpp"
#include "reports/history.hpp"

namespace cleanfold {
namespace {

std::string little_endian(std::uint64_t value, int bytes) {
  std::string encoded;
  for (int i = 0; i < bytes; ++i) encoded += static_cast<char>(value >> (8 * i));
  return encoded;
}

// The four kinds of field of a protocol buffer are all that events need of that library.
class Message {
 public:
  Message& integer(int field, std::uint64_t value) { return key(field, 0).varint(value); }
  Message& real(int field, double value) {
    return key(field, 1).raw(little_endian(std::bit_cast<std::uint64_t>(value), 8));
  }
  Message& text(int field, std::string_view value) { return key(field, 2).varint(value.size()).raw(value); }
  Message& single(int field, float value) {
    return key(field, 5).raw(little_endian(std::bit_cast<std::uint32_t>(value), 4));
  }
  const std::string& bytes() const { return bytes_; }

 private:
  Message& key(int field, int type) { return varint(field << 3 | type); }
  Message& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }
  Message& raw(std::string_view bytes) {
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

std::string record(const Message& event) {
  return with_checksum(little_endian(event.bytes().size(), 8)) + with_checksum(event.bytes());
}

void add_scalars(Message& summary, const std::string& section, const Json& values) {
  for (const auto& [name, value] : values.items()) {
    if (!value.is_number() || name == "epoch") continue;
    const std::string tag = section + '/' + (name.starts_with("train_") ? name.substr(6) : name);
    summary.text(summary_value,
                 Message().text(value_tag, tag).single(value_simple, value.get<float>()).bytes());
  }
}

std::string events_of(const FoldFiles& files, double began) {
  std::string bytes =
      record(Message().real(event_wall_time, began).text(event_file_version, "brain.Event:2"));
  const Json result = read_json_if_present(files.result).value_or(Json::object());
  std::map<int, Message> epochs;
  for (const Json& line : read_history(files)) {
    Message& summary = epochs[line.at("epoch")];
    add_scalars(summary, "train", line);
    add_scalars(summary, "validation", line.value("validation", Json::object()));
  }
  if (result.value("status", "") == "done")
    add_scalars(epochs[result.at("scored_epoch")], "held_out", result.at("metrics"));
  for (const auto& [epoch, summary] : epochs) {
    bytes += record(Message()
                        .real(event_wall_time, began)
                        .integer(event_step, epoch)
                        .text(event_summary, summary.bytes()));
  }
  return bytes;
}

}  // namespace

void write_event_files(const RunRecord& run) {
  Manifest manifest = run_manifest(run.folder);
  for (const FoldKey& key : run.keys()) {
    const FoldFiles files = run.files_of(key);
    const std::vector<Attempt> attempts = read_attempts(files);
    if (attempts.empty()) continue;
    const std::string bytes = events_of(files, attempts.front().started);
    // Format 1 had no manifest, and TensorBoard would also show a file that is set aside.
    if (run.first_format == 1 && fs::exists(files.events) && !manifest.lists(files.events))
      manifest.add(files.events, hash_file(files.events));
    if (!fs::exists(files.events) || read_file(files.events) != bytes)
      manifest.write(files.events, bytes, Durability::unsynced);
  }
}

}  // namespace cleanfold
