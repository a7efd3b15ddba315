#pragma once

#include <future>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "checkpoints/safetensors.hpp"

namespace cleanfold::checkpoints {

/// The state of a fold, as named parts. Each stateful object adds its own.
struct Snapshot {
  Json values = Json::object();
  TensorMap tensors;

  void put(const std::string& part, const TensorMap& named);
  TensorMap take(const std::string& part) const;
  void drop(const std::string& part);

  TensorFile to_file() const;
  /// The tensors are memory-mapped; see map_safetensors(). Throws InputError if the format is too new.
  static Snapshot read(const fs::path& file);
};

/// Snapshot::values of the newest readable checkpoint in `folder`, or null if there is none. Neither loads
/// the tensors nor verifies the checksum.
Json peek_at_checkpoint(const fs::path& folder);

/// A fold's checkpoints: safetensors files named NUMBER-CHECKSUM, synced and published atomically. The last
/// two are kept, so that there is a fallback if the newest is damaged.
class CheckpointStore {
 public:
  CheckpointStore(fs::path folder, fs::path staging)
      : folder_(std::move(folder)), staging_(std::move(staging)) {}

  /// The newest intact checkpoint. `damaged` gets a message for each newer, damaged checkpoint.
  std::optional<Snapshot> load(std::vector<std::string>& damaged);
  /// Returns once the checkpoint is on disk. The tensors may be on any device, and are copied one by one.
  void save(const Snapshot& snapshot);
  /// Saves in a background thread. The tensors must be on the host and must not change meanwhile. At most one
  /// write runs at a time: save() and start_saving() first wait for the previous write.
  void start_saving(Snapshot snapshot);
  /// is_saving() and wait() rethrow the background thread's error, such as a full disk.
  bool is_saving();
  void wait();

 private:
  void write(const Snapshot& snapshot);

  fs::path folder_;
  fs::path staging_;
  fs::path last_good_;
  Snapshot under_way_;        // freed by the owner's thread, as freeing pinned memory calls CUDA
  std::future<void> writer_;  // declared last, as its destructor waits for the thread
};

}  // namespace cleanfold::checkpoints
