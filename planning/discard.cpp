#include "planning/discard.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"
#include "planning/ownership.hpp"
#include "records/lease.hpp"
#include "records/outputs.hpp"
#include "records/test_results.hpp"

namespace cleanfold::planning {
namespace {

// A damaged result must not stop --restart, which is the remedy for it.
bool is_done(const records::FoldFiles& files) {
  try {
    return records::read_result(files).is_done();
  } catch (const InputError&) {
    return false;
  }
}

// The folders RUN/.discarded/N, keyed by N.
std::map<int, fs::path> copies_in(const fs::path& run) {
  std::map<int, fs::path> copies;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(run / ".discarded", absent)) {
    const std::string name = entry.path().filename();
    if (name.size() < 9 && name.find_first_not_of("0123456789") == std::string::npos)
      copies[std::stoi(name)] = entry.path();
  }
  return copies;
}

// An arm's folder may be a link to another file system.
void move(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return;
  if (error != std::errc::cross_device_link) throw fs::filesystem_error("cannot move", from, to, error);
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  fs::remove_all(from);
}

bool holds_a_fold(const fs::path& copy) {
  return std::any_of(fs::recursive_directory_iterator(copy), {}, [](const fs::path& file) {
    return file.filename() == "result.json" || file.filename() == "attempts.json";
  });
}

}  // namespace

Discard::Discard(const records::RunRecord& earlier, const std::vector<records::FoldKey>& folds,
                 const records::RunRecord& next, const Plan& plan, const RunOptions& options)
    : earlier_(earlier), next_(next) {
  for (const records::FoldKey& key : folds) {
    if (earlier.find_arm(key.arm) == nullptr || !fs::exists(earlier.files_of(key).folder)) continue;
    folds_.push_back(key);
    std::ranges::copy_if(
        earlier.trials_of(key), std::back_inserter(folds_),
        [&](const records::FoldKey& trial) { return fs::exists(earlier.files_of(trial).folder); });
  }
  if (empty()) return;
  if (options.restart) refuse_others_work(earlier, folds_, options);

  inputs_ = input_files(plan, next);
  std::vector<fs::path> taken = derived_files();
  for (const records::FoldKey& key : folds_)
    std::ranges::copy(records::entries_of(earlier.files_of(key)), std::back_inserter(taken));
  for (const fs::path& path : taken) {
    if (const auto input = inputs_->find_in(path)) {
      throw InputError(fmt::format(
          "{} would discard {}, which the run reads as input. Give the new run another folder with --out, or "
          "name a copy of that file",
          options.restart ? "--restart"
          : options.amend ? "--amend"
                          : "a change in the folds' choices",
          display_path(*input)));
    }
  }
}

std::vector<fs::path> Discard::derived_files() const {
  std::vector<fs::path> files = {earlier_.folder / "summary.json", earlier_.folder / "report.html",
                                 earlier_.folder / records::label_errors_file};
  std::set<fs::path> folders;
  for (const records::FoldKey& key : folds_) {
    const records::TestFiles test = records::Predictor{key.arm, key.is_final()}.test_files(earlier_);
    if (!folders.insert(test.folder).second) continue;
    std::ranges::copy(test.all(), std::back_inserter(files));
    const records::ArmFiles arm{test.folder};
    if (!key.is_final()) files.insert(files.end(), {arm.predictions, arm.group_predictions, arm.attention});
  }
  std::erase_if(files, std::not_fn(is_present));
  return files;
}

std::string Discard::describe() const {
  std::size_t finished = 0;
  std::size_t unfinished = 0;
  std::size_t finals = 0;
  std::vector<std::string> arms;
  for (const records::FoldKey& key : folds_) {
    if (key.is_trial()) continue;
    std::size_t& folds = is_done(earlier_.files_of(key)) ? finished : unfinished;
    ++(key.is_final() ? finals : folds);
    if (std::ranges::count(arms, '"' + key.arm + '"') == 0) arms.push_back('"' + key.arm + '"');
  }
  std::vector<std::string> parts;
  if (finished + unfinished > 0) parts.push_back(count_of(finished, "finished fold"));
  if (unfinished > 0) parts.push_back(fmt::format("{} unfinished or failed", unfinished));
  if (finals > 0) parts.push_back(count_of(finals, "final model"));
  return fmt::format("{} of {} {} in {}", fmt::join(parts, " and "), arms.size() == 1 ? "arm" : "the arms",
                     list_some(arms), display_path(earlier_.folder));
}

// Writes the files that make `copy` a valid run directory.
void Discard::begin_copy(const fs::path& copy) const {
  fs::create_directories(copy);
  permissions::limit(copy.parent_path());
  records::RunRecord record = earlier_;
  record.folder = copy;
  record.write();
  Manifest manifest = records::run_manifest(copy);
  manifest.write(copy / "run.json", read_file(copy / "run.json"));
  for (const char* name : {"experiment.toml", "environment.json", "inputs.json", "folds.csv"}) {
    if (fs::exists(earlier_.folder / name)) manifest.write(copy / name, read_file(earlier_.folder / name));
  }
}

void Discard::remove_superseded(const fs::path& older, const fs::path& copy) const {
  std::size_t removed = 0;
  for (const records::FoldKey& key : folds_) {
    const records::FoldKey whole{key.arm, key.repeat, key.fold};
    const records::FoldFiles files(older, key);
    if (!fs::exists(files.manifest) || inputs_->find_in(records::FoldFiles(older, whole).folder)) continue;
    if (is_done({older, whole}) && !is_done({copy, whole})) continue;
    records::fold_manifest(files).remove(files.folder);
    removed += key.is_trial() ? 0 : 1;
  }
  if (removed == 0) return;
  if (!holds_a_fold(older) && !inputs_->find_in(older)) records::run_manifest(older).remove(older);
  remove_empty_folders(older);
  log::info("They take the place of {} in {}.", count_of(removed, "older fold"), display_path(older));
}

void Discard::carry_out() const {
  if (empty()) return;
  std::vector<records::Lease> leases;
  for (const records::FoldKey& key : folds_) {
    const fs::path folder = earlier_.files_of(key).lease;
    auto lease = records::Lease::try_acquire(folder, next_.shared().run.lease_seconds);
    if (!lease) {
      throw InputError(fmt::format("{} is being trained by {}; stop that run first", key.name(),
                                   records::Lease::holder(folder).value_or("another run")));
    }
    leases.push_back(*std::move(lease));
  }

  const fs::path& run = earlier_.folder;
  const std::map<int, fs::path> older = copies_in(run);
  const fs::path copy = run / ".discarded" / std::to_string(older.empty() ? 1 : older.rbegin()->first + 1);
  const auto keep = [&](const fs::path& path) { move(path, copy / path.lexically_relative(run)); };
  begin_copy(copy);
  log::info("Discarding {}. They are kept in {}", describe(), display_path(copy));

  Manifest derived = records::run_manifest(run);
  {
    Manifest kept = records::run_manifest(copy);
    for (const fs::path& path : derived_files()) {
      for (const fs::path& file : derived.files_in(path)) {
        if (derived.owns(file)) kept.add(copy / file.lexically_relative(run), hash_file(file));
      }
      keep(path);
      derived.remove(path);
    }
  }
  for (const records::FoldKey& key : folds_) {
    const records::FoldFiles files = earlier_.files_of(key);
    if (!fs::exists(files.result)) records::list_working_files(files);
    std::ranges::for_each(records::entries_of(files), keep);
    derived.remove(files.events);  // TensorBoard would show it beside the new fold's
    if (fs::exists(files.events)) keep(files.events);
  }

  // Remove the folders of arms, repeats and trials that the experiment no longer has, unless they hold user
  // files.
  const std::vector<records::FoldKey> all = next_.keys_with_finals();
  const std::set<records::FoldKey> remaining(all.begin(), all.end());
  for (const records::FoldKey& key : std::views::reverse(folds_)) {
    if (remaining.contains(key)) continue;
    fs::remove_all(earlier_.files_of(key).lease);
    std::error_code not_empty;
    for (fs::path folder = earlier_.files_of(key).folder; folder != run && !fs::is_symlink(folder);
         folder = folder.parent_path())
      fs::remove(folder, not_empty);
  }
  for (const auto& entry : older) remove_superseded(entry.second, copy);
}

}  // namespace cleanfold::planning
