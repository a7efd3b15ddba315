#include "checkpoints/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/lookup.hpp"
#include "base/problems.hpp"
#include "records/outputs.hpp"
#include "records/run_record.hpp"

namespace cleanfold::checkpoints {
namespace {

constexpr std::size_t number_digits = 8;

std::vector<fs::path> newest_first(const fs::path& folder) {
  std::vector<fs::path> files;
  forget_failed_lookups(folder);
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (records::checksum_of_checkpoint(entry)) files.push_back(entry);
  }
  std::ranges::sort(files, std::greater());
  return files;
}

}  // namespace

void Snapshot::put(const std::string& part, const TensorMap& named) {
  for (const auto& [name, tensor] : named) tensors[part + '/' + name] = tensor;
}

TensorMap Snapshot::take(const std::string& part) const {
  TensorMap named;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(part + '/')) named[name.substr(part.size() + 1)] = tensor;
  }
  return named;
}

void Snapshot::drop(const std::string& part) {
  std::erase_if(tensors,
                [prefix = part + '/'](const auto& entry) { return entry.first.starts_with(prefix); });
}

TensorFile Snapshot::to_file() const {
  return {
      tensors,
      {{"cleanfold.format", std::to_string(records::run_format)}, {"cleanfold.state", json_line(values)}}};
}

Snapshot Snapshot::read(const fs::path& file) {
  TensorFile content = map_safetensors(file);
  if (!content.metadata.contains("cleanfold.state")) {
    throw InputError(fmt::format("{} holds no state saved by cleanfold", display_path(file)));
  }
  if (const std::string format = content.metadata["cleanfold.format"];
      std::stoi(format) > records::run_format) {
    throw InputError(
        fmt::format("{} has format {}, and this cleanfold reads up to format {}; use a newer one",
                    display_path(file), format, records::run_format));
  }
  return {parse_json(content.metadata.at("cleanfold.state"), display_path(file)), std::move(content.tensors)};
}

Json peek_at_checkpoint(const fs::path& folder) {
  for (const fs::path& file : newest_first(folder)) {
    try {
      return Snapshot::read(file).values;
    } catch (const InputError&) {
      continue;  // load() reports the damaged file
    }
  }
  return nullptr;
}

std::optional<Snapshot> CheckpointStore::load(std::vector<std::string>& damaged) {
  for (const fs::path& file : newest_first(folder_)) {
    if (hash_file(file) == records::checksum_of_checkpoint(file)) return Snapshot::read(last_good_ = file);
    damaged.push_back(fmt::format("checkpoint {} is truncated or damaged (its checksum does not match)",
                                  display_path(file)));
  }
  return std::nullopt;
}

void CheckpointStore::save(const Snapshot& snapshot) {
  wait();
  write(snapshot);
}

void CheckpointStore::start_saving(Snapshot snapshot) {
  wait();
  under_way_ = std::move(snapshot);
  writer_ = std::async(std::launch::async, [this] { write(under_way_); });
}

bool CheckpointStore::is_saving() {
  if (writer_.valid() && writer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) wait();
  return writer_.valid();
}

void CheckpointStore::wait() {
  if (!writer_.valid()) return;
  writer_.get();
  under_way_ = {};
}

void CheckpointStore::write(const Snapshot& snapshot) {
  fs::create_directories(folder_);
  const std::vector<fs::path> earlier = newest_first(folder_);
  const long number = earlier.empty() ? 1 : std::stol(earlier.front().filename()) + 1;
  // The final name contains the checksum, which is known only after writing.
  const fs::path unnamed = staging_ / "checkpoint.safetensors";
  Hasher hasher;
  EncodedTensors(snapshot.to_file()).write(unnamed, {}, Durability::synced, &hasher);
  const std::string hash = hasher.hex();
  const fs::path file = folder_ / fmt::format("{:0{}}-{}.safetensors", number, number_digits, hash);
  fs::rename(unnamed, file);
  ::fsync(open_file(folder_, O_RDONLY | O_DIRECTORY).get());  // unsupported on some cluster file systems
  for (const fs::path& old : earlier) {
    if (old != last_good_) fs::remove(old);
  }
  last_good_ = file;
}

}  // namespace cleanfold::checkpoints
