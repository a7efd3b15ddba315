#include "slurm/milestones.hpp"

#include <algorithm>
#include <cstring>

#include "base/lookup.hpp"
#include "base/problems.hpp"
#include "records/run_record.hpp"

namespace cleanfold::slurm {
namespace {

// Reads only the safetensors header, as the tensors would need LibTorch. 0 if the file is damaged or missing.
std::int64_t step_of(const fs::path& checkpoint) {
  try {
    const MappedFile file(checkpoint);
    std::uint64_t length = 0;
    if (file.bytes().size() < sizeof length) return 0;
    std::memcpy(&length, file.bytes().data(), sizeof length);
    const Json header = parse_json(file.bytes().substr(sizeof length, length), checkpoint.string());
    const std::string state = header.at("__metadata__").at("cleanfold.state");
    return parse_json(state, checkpoint.string()).at("position").at("step");
  } catch (const std::exception&) {
    return 0;
  }
}

std::int64_t saved_step(const records::FoldFiles& files) {
  fs::path newest;
  forget_failed_lookups(files.checkpoints);
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(files.checkpoints, absent)) {
    if (entry.path().extension() == ".safetensors") newest = std::max(newest, entry.path());
  }
  return newest.empty() ? 0 : step_of(newest);
}

}  // namespace

Milestones read_milestones(const fs::path& run,
                           const std::function<bool(const records::FoldKey&)>& includes) {
  Milestones milestones;
  const auto record = records::RunRecord::read_if_present(run);
  for (const records::FoldKey& key : record ? record->keys_with_finals() : std::vector<records::FoldKey>()) {
    if (!includes(key)) continue;
    std::vector<records::FoldKey> tasks = record->trials_of(key);
    tasks.push_back(key);
    for (const records::FoldKey& task : tasks) {
      const records::FoldFiles files(run, task);
      if (records::is_settled(files)) {
        milestones[task] = read_file(files.result);
      } else if (const std::int64_t step = saved_step(files); step > 0) {
        milestones[task] = std::to_string(step);
      }
    }
  }
  return milestones;
}

bool made_progress(const Milestones& before, const Milestones& after) {
  return !std::ranges::includes(before, after);
}

}  // namespace cleanfold::slurm
