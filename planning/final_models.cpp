#include "planning/final_models.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "records/final_model.hpp"

namespace cleanfold::planning {
namespace {

bool is_among(const std::vector<records::FoldKey>& keys, const records::FoldKey& key) {
  return std::ranges::find(keys, key) != keys.end();
}

bool has_checkpoint(const records::FoldFiles& files) {
  return fs::is_directory(files.checkpoints) && !fs::is_empty(files.checkpoints);
}

bool is_stale_final(const records::RunRecord& run, const records::FoldKey& key,
                    const std::vector<records::FoldKey>& discarded) {
  const std::vector<records::FoldKey> folds = records::awaited_folds(run, key);
  if (folds.empty()) return false;
  if (std::ranges::any_of(folds, [&](const auto& fold) { return is_among(discarded, fold); })) return true;
  const records::FoldFiles files = run.files_of(key);
  const records::FoldResult result = records::read_result(files);
  if (!records::is_settled(result) && !has_checkpoint(files)) return false;
  // A new repeat brings folds that have yet to choose.
  if (!std::ranges::all_of(folds, [&](const auto& fold) { return records::is_settled(run.files_of(fold)); }))
    return true;
  return result.choices && records::choices_have_changed(run, key, *result.choices);
}

}  // namespace

void discard_stale_finals(const records::RunRecord& earlier, const records::RunRecord& next,
                          const RunOptions& options, std::vector<records::FoldKey>& discarded) {
  for (const records::ArmRecord& arm : earlier.arms) {
    const records::FoldKey key = records::FoldKey::final_of(arm.name);
    const records::FoldFiles files = earlier.files_of(key);
    if (is_among(discarded, key) || !(fs::exists(files.attempts) || fs::exists(files.result))) continue;
    const bool arm_restarts =
        options.restart && options.folds.empty() && is_among(discarded, {arm.name, 0, 0});
    if (arm_restarts || is_stale_final(next, key, discarded)) discarded.push_back(key);
  }
}

void choose_waiting_finals(const records::RunRecord& run, const RunOptions& options,
                           const std::vector<records::FoldKey>& discarded,
                           std::vector<records::FoldKey>& chosen) {
  if (!run.shared().folds.final) return;
  const auto has_ended = [&](const records::FoldKey& key) {
    return !is_among(discarded, key) && records::is_settled(run.files_of(key));
  };
  for (const records::ArmRecord& arm : run.arms) {
    const records::FoldKey key = records::FoldKey::final_of(arm.name);
    const std::vector<records::FoldKey> folds = records::awaited_folds(run, key);
    if (folds.empty() || std::ranges::count(chosen, arm.name, &records::FoldKey::arm) == 0 || has_ended(key))
      continue;
    const auto missing = std::ranges::find_if(
        folds, [&](const records::FoldKey& fold) { return !is_among(chosen, fold) && !has_ended(fold); });
    if (missing == folds.end()) {
      if (!is_among(chosen, key)) chosen.push_back(key);
    } else if (std::ranges::count(options.folds, key.fold) > 0) {
      throw InputError(fmt::format(
          "--fold final: the final model needs the choices of {}, which has not finished; leave out "
          "--fold to train both",
          missing->name()));
    } else if (std::erase(chosen, key) > 0) {
      log::warn("{} is left out, as it needs the choices of {}", key.name(), missing->name());
    }
  }
}

}  // namespace cleanfold::planning
