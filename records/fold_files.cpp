#include "records/fold_files.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cleanfold {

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

bool is_settled(const FoldFiles& files) {
  const auto result = read_json_if_present(files.result);
  return result && (result->at("status") == "done" || result->value("failure", "") == "numeric");
}

Json failure_report(const std::string& reason, const std::string& message, Json findings) {
  findings.update({{"failure", reason}, {"error", message}});
  return {{"outcome", "failed"}, {"message", message}, {"findings", std::move(findings)}};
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

Json fold_result(const FoldKey& key, const std::vector<Attempt>& attempts, const Json& findings) {
  const Attempt last = attempts.empty() ? Attempt() : attempts.back();
  // The worker that takes a paused fold over continues an attempt.
  const auto moves =
      std::ranges::count(attempts, "moved", &Attempt::outcome) - (last.outcome == "moved" ? 1 : 0);
  Json result = {{"format", 1},       {"arm", key.arm},     {"repeat", key.repeat},
                 {"fold", key.fold},  {"status", "failed"}, {"attempts", std::ssize(attempts) - moves},
                 {"moves", moves},    {"rank", last.rank},  {"pid", last.pid},
                 {"host", last.host}, {"seconds", nullptr}, {"metrics", Json::object()}};
  result["health"] = {{"verdict", "failed"}, {"incidents", Json::array()}};
  result.update(findings);
  return result;
}

}  // namespace cleanfold
