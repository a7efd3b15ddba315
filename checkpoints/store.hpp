#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "checkpoints/safetensors.hpp"

namespace cleanfold {

/// The state of a fold, as named parts. Each stateful object adds its own.
struct Snapshot {
  Json values = Json::object();
  TensorMap tensors;

  void put(const std::string& part, const TensorMap& named);
  TensorMap take(const std::string& part) const;

  TensorFile to_file() const;
  /// Throws InputError if a newer cleanfold wrote it.
  static Snapshot read(const fs::path& file);
};

/// A fold's checkpoints: safetensors files named NUMBER-CHECKSUM, synced and published atomically. The
/// last two are kept, so that a damaged one has a fallback.
class CheckpointStore {
 public:
  CheckpointStore(fs::path folder, fs::path staging)
      : folder_(std::move(folder)), staging_(std::move(staging)) {}

  /// The newest checkpoint that is whole. `damaged` gets a message for each newer one.
  std::optional<Snapshot> load(std::vector<std::string>& damaged);
  void save(const Snapshot& snapshot);

 private:
  fs::path folder_;
  fs::path staging_;
  fs::path last_good_;
};

}  // namespace cleanfold
