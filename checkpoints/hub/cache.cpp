#include "checkpoints/hub/cache.hpp"

#include <fstream>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "checkpoints/hub/address.hpp"

namespace cleanfold::checkpoints::hub {

ModelCache::ModelCache(const fs::path& cache, const std::string& repository)
    : folder_(cache / ("models--" + std::string(repository).replace(repository.find('/'), 1, "--"))) {}

std::optional<std::string> ModelCache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path ref = folder_ / "refs" / revision;
  if (!fs::is_regular_file(ref)) return std::nullopt;
  const std::string commit(trim(read_file(ref)));
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void ModelCache::record_revision(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit || is_commit(revision)) return;
  const fs::path ref = folder_ / "refs" / revision;
  fs::create_directories(ref.parent_path());
  // The temporary file is outside refs/, because huggingface_hub reads every file there as a revision.
  AtomicFile file(ref, folder_);
  file.write(commit);
  file.publish();
}

void ModelCache::record_file(const std::string& commit, const std::string& file,
                             const std::string& etag) const {
  const fs::path entry = snapshot(commit) / file;
  fs::create_directories(entry.parent_path());
  // The link is relative, so that the cache can be copied to a cluster.
  const fs::path staged = folder_ / ('.' + unique_token() + ".link");
  std::error_code no_links;
  fs::create_symlink(blob(etag).lexically_relative(entry.parent_path()), staged, no_links);
  if (no_links) fs::copy_file(blob(etag), staged);
  fs::rename(staged, entry);
}

bool ModelCache::is_absent(const std::string& commit, const std::string& file) const {
  return fs::is_regular_file(folder_ / ".no_exist" / commit / file);
}

void ModelCache::record_absence(const std::string& commit, const std::string& file) const {
  const fs::path marker = folder_ / ".no_exist" / commit / file;
  std::error_code read_only;
  fs::create_directories(marker.parent_path(), read_only);
  const std::ofstream empty(marker);
}

}  // namespace cleanfold::checkpoints::hub
