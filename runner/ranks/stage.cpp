#include "runner/ranks/stage.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/machine.hpp"
#include "base/permissions.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/cache/leftovers.hpp"

namespace cleanfold::runner {
namespace {

// Expands $NAME, ${NAME} and a leading ~. Throws InputError if a variable is not set.
std::string expand_variables(std::string_view text) {
  std::string result;
  const auto add = [&](const std::string& name) {
    const auto value = environment_variable(name.c_str());
    if (!value) throw InputError(fmt::format("${} is not set", name));
    result += *value;
  };
  if (text == "~" || text.starts_with("~/")) {
    add("HOME");
    text.remove_prefix(1);
  }
  for (std::size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    const bool braced = text.substr(at).starts_with("${");
    text.remove_prefix(at + (braced ? 2 : 1));
    const auto* const end =
        std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string name(text.begin(), end);
    text.remove_prefix(name.size());
    if (name.empty() || (braced && !text.starts_with('}'))) throw InputError("expected $NAME or ${NAME}");
    if (braced) text.remove_prefix(1);
    add(name);
  }
  return result.append(text);
}

std::string warning(std::string_view reason) {
  return fmt::format("run.stage_dir on {}: {}; the cache is read where it is", host_name(), reason);
}

void copy_whole(const fs::path& from, const fs::path& to, const std::stop_token& stop) {
  const Descriptor source = open_file(from, O_RDONLY);
  const fs::path unfinished = datasets::unfinished_cache_path(to.parent_path());
  AtomicFile file(unfinished);
  std::string block(4 << 20, '\0');
  while (const ssize_t count = ::read(source.get(), block.data(), block.size())) {
    if (stop.stop_requested()) return;
    if (count < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot read " + display_path(from));
    if (count > 0) file.write({block.data(), static_cast<std::size_t>(count)});
  }
  file.publish();
  fs::rename(unfinished, to);
}

// flock is enough within one node, and is released when its holder dies. Without lock support, each rank
// copies.
void stage_file(const fs::path& file, const fs::path& stage, const std::stop_token& stop) {
  const fs::path staged = datasets::place_in_cache(stage, file.filename());
  const fs::path folder = staged.parent_path();
  permissions::add_source(file);
  permissions::limit(staged);
  const std::uintmax_t size = fs::file_size(file);
  std::error_code absent;
  if (fs::file_size(staged, absent) == size) return;
  fs::create_directories(folder);
  const Descriptor lock = open_file(folder, O_RDONLY | O_DIRECTORY);
  for (; ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; sleep_seconds(0.05)) {
    if (stop.stop_requested()) return;
  }
  if (fs::file_size(staged, absent) == size) return;
  fs::remove(staged);
  datasets::remove_cache_leftovers(folder);
  if (const std::uintmax_t room = fs::space(folder).available; room < size) {
    throw std::runtime_error(fmt::format("{} has {} free, and the cache needs {}", display_path(folder),
                                         format_bytes(static_cast<std::int64_t>(room)),
                                         format_bytes(static_cast<std::int64_t>(size))));
  }
  copy_whole(file, staged, stop);
}

}  // namespace

Stage::Stage(const fs::path& run) {
  records::RunRecord record = records::RunRecord::read(run);
  const std::string written = record.shared().run.stage_dir;
  if (written.empty()) return;
  try {
    folder_ = fs::absolute(expand_variables(written));
    run_ = std::move(record);
  } catch (const InputError& error) {
    warnings_.push_back(warning(error.what()));
  }
}

void Stage::begin(const records::FoldKey& key) {
  if (!run_) return;
  thread_ = {};
  const records::Recipe& recipe = run_->recipe_of(key);
  std::packaged_task<std::vector<std::string>(std::stop_token)> task(
      [this, files = std::array{recipe.cache, recipe.masks}](const std::stop_token& stop) {
        std::vector<std::string> warnings;
        for (const fs::path& file : files) {
          try {
            if (!file.empty() && !given_up_.contains(file)) stage_file(file, folder_, stop);
          } catch (const std::exception& error) {
            given_up_.insert(file);
            warnings.push_back(warning(error.what()));
          }
        }
        return warnings;
      });
  outcome_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

bool Stage::finished(std::vector<std::string>& warnings) {
  if (outcome_.valid()) {
    if (outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    warnings_ = outcome_.get();
  }
  std::ranges::move(std::exchange(warnings_, {}), std::back_inserter(warnings));
  return true;
}

}  // namespace cleanfold::runner
