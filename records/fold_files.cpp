#include "records/fold_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold::records {
namespace {

constexpr const char* final_label = "final";

std::string folder_of(const FoldKey& key) {
  if (key.is_final()) return final_label;
  return key.is_trial() ? fmt::format("fold-{}/trial-{}", key.fold, key.trial)
                        : fmt::format("fold-{}", key.fold);
}

}  // namespace

std::string FoldKey::name() const {
  if (is_final()) return arm + ' ' + final_label;
  return fmt::format("{}{} fold {}{}", arm, repeat == 0 ? "" : fmt::format(" repeat {}", repeat), fold,
                     is_trial() ? fmt::format(" trial {}", trial) : "");
}

void to_json(Json& json, const FoldKey& value) {
  CLEANFOLD_WRITE_FIELDS(arm, repeat, fold, trial)
  if (value.is_final()) json["fold"] = final_label;
}

void from_json(const Json& json, FoldKey& value) {
  CLEANFOLD_READ_FIELDS(arm, repeat, trial)
  if (json.value("fold", Json()) == final_label) {
    value.fold = FoldKey::final_fold;
  } else {
    CLEANFOLD_READ_FIELDS(fold)
  }
}

std::string fold_label(int fold) {
  return fold == FoldKey::final_fold ? final_label : std::to_string(fold);
}

std::string count_of_folds(const std::vector<FoldKey>& keys) {
  const auto finals = static_cast<std::size_t>(std::ranges::count_if(keys, &FoldKey::is_final));
  if (finals == 0) return count_of(keys.size(), "fold");
  return (finals == keys.size() ? "" : count_of(keys.size() - finals, "fold") + " and ") +
         count_of(finals, "final model");
}

FoldFiles::FoldFiles(const fs::path& run, const FoldKey& key)
    : folder(run / key.arm / (key.repeat == 0 ? "" : fmt::format("repeat-{}", key.repeat)) / folder_of(key)) {
}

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
