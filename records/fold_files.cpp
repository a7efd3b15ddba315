#include "records/fold_files.hpp"

#include <fmt/format.h>

namespace cleanfold::records {

std::string FoldKey::name() const {
  return fmt::format("{}{} fold {}{}", arm, repeat == 0 ? "" : fmt::format(" repeat {}", repeat), fold,
                     is_trial() ? fmt::format(" trial {}", trial) : "");
}

FoldFiles::FoldFiles(const fs::path& run, const FoldKey& key)
    : folder(run / key.arm / (key.repeat == 0 ? "" : fmt::format("repeat-{}", key.repeat)) /
             (key.is_trial() ? fmt::format("fold-{}/trial-{}", key.fold, key.trial)
                             : fmt::format("fold-{}", key.fold))) {}

Progress read_progress(const FoldFiles& files) {
  try {
    return read_json(files.progress).get<Progress>();
  } catch (const std::exception&) {
    return {};
  }
}

std::vector<Attempt> read_attempts(const FoldFiles& files) {
  return read_json_if_present(files.attempts).value_or(Json::array()).get<std::vector<Attempt>>();
}

std::string out_of_memory_message(const std::string& cause) {
  return fmt::format(
      "out of memory ({}). Raise train.accumulate, which keeps the batch, or lower train.batch_size or "
      "preprocess.size, and run again with --amend; or run fewer workers on each node (-j). It was not "
      "retried, as it would fail again",
      cause.substr(0, 200));
}

std::string disk_full_message(const std::string& cause) {
  return fmt::format(
      "the disk or your quota is full ({}). Free some space and run the same command again: it "
      "goes on from the last good checkpoint",
      cause);
}

bool is_disk_full(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  const int code = system != nullptr ? system->code().value() : 0;
  return code == ENOSPC || code == EDQUOT || code == EFBIG;
}

}  // namespace cleanfold::records
