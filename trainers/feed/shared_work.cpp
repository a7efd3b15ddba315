#include "trainers/feed/shared_work.hpp"

#include <fcntl.h>

#include <optional>

#include "base/log.hpp"
#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "base/memory_limit.hpp"
#include "base/problems.hpp"
#include "datasets/cache/leftovers.hpp"

// A folder of drafts lies next to the result file. In it, N.claim means that a process has started piece N,
// and N.safetensors is the finished piece. Claims only avoid duplicate work; the result does not need them.

namespace cleanfold::trainers {
namespace {

constexpr const char* checksum_key = "cleanfold.checksum";

std::optional<checkpoints::TensorFile> fetch(const fs::path& file) {
  if (!exists_now(file)) return std::nullopt;
  try {
    checkpoints::TensorFile content = checkpoints::read_safetensors(file);
    const auto checksum = content.metadata.extract(checksum_key);
    if (checksum && checksum.mapped() == checkpoints::EncodedTensors(content).hash()) return content;
  } catch (const InputError&) {  // damaged, so it is recomputed and replaced
    return std::nullopt;
  } catch (const std::system_error&) {  // removed meanwhile
    return std::nullopt;
  }
  return std::nullopt;
}

// Returns the error message if the write fails. There is no fsync, as the checksum detects a partial file.
std::string offer(checkpoints::TensorFile content, const fs::path& file, const fs::path& drafts) {
  const std::string checksum = checkpoints::EncodedTensors(content).hash();
  content.metadata[checksum_key] = checksum;
  try {
    checkpoints::EncodedTensors(content).write(file, drafts, Durability::unsynced);
    return "";
  } catch (const std::system_error& error) {
    return error.what();
  }
}

class Sharing {
 public:
  Sharing(const ShardedWork& work, fs::path file)
      : work_(work), file_(std::move(file)), drafts_(datasets::drafts_of(file_)), pieces_(work.pieces) {}

  checkpoints::TensorFile run() {
    std::error_code ignored;
    fs::create_directory(drafts_, ignored);
    std::vector<std::size_t> of_others;
    for (std::size_t index = 0; index < work_.pieces && !finished_by_another(); ++index) {
      if (claim(index)) {
        make(index);
      } else {
        of_others.push_back(index);
      }
    }
    // All remaining pieces have been started by now, so they share one deadline.
    const double limit = steady_seconds() + std::max(1.0, 3 * longest_piece_);
    for (const std::size_t index : of_others) collect(index, limit);
    if (!whole_) publish();
    datasets::remove_drafts(drafts_);
    return *std::move(whole_);
  }

 private:
  fs::path path_of(std::size_t index, const char* extension) const {
    return drafts_ / (std::to_string(index) + extension);
  }

  bool claim(std::size_t index) const {
    const Descriptor mark(
        ::open(path_of(index, ".claim").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    return mark || errno != EEXIST;
  }

  bool finished_by_another() {
    if (!whole_) whole_ = fetch(file_);
    return whole_.has_value();
  }

  void make(std::size_t index) {
    const double began = steady_seconds();
    pieces_[index] = work_.make(index);
    check_memory_limits();
    longest_piece_ = std::max(longest_piece_, steady_seconds() - began);
    offer(pieces_[index], path_of(index, ".safetensors"), drafts_);
    work_.pause();
  }

  void collect(std::size_t index, double limit) {
    for (;;) {
      if (auto piece = fetch(path_of(index, ".safetensors"))) {
        pieces_[index] = *std::move(piece);
        return;
      }
      if (finished_by_another()) return;
      if (steady_seconds() > limit) return make(index);
      work_.pause();
      sleep_seconds(0.005);
    }
  }

  void publish() {
    whole_ = work_.join(std::exchange(pieces_, {}));
    const std::string failure = offer(*whole_, file_, drafts_);
    if (!failure.empty() && !exists_now(file_)) log::warn("{}, so each fold computes it for itself", failure);
  }

  const ShardedWork& work_;
  fs::path file_;
  fs::path drafts_;
  std::vector<checkpoints::TensorFile> pieces_;
  std::optional<checkpoints::TensorFile> whole_;
  double longest_piece_ = 0;
};

}  // namespace

checkpoints::TensorFile work_alone(const ShardedWork& work) {
  std::vector<checkpoints::TensorFile> pieces;
  for (std::size_t index = 0; index < work.pieces; ++index) {
    pieces.push_back(work.make(index));
    work.pause();
  }
  return work.join(pieces);
}

checkpoints::TensorFile compute_shared(const ShardedWork& work, const fs::path& file) {
  if (auto whole = fetch(file)) return *std::move(whole);
  return Sharing(work, file).run();
}

}  // namespace cleanfold::trainers
