#include "base/manifest.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/permissions.hpp"
#include "base/problems.hpp"

namespace cleanfold {
namespace {

constexpr std::size_t hash_digits = 32;

std::string line_for(const std::string& hash, const fs::path& name) {
  return fmt::format("{}  {}\n", hash, name.string());
}

std::map<fs::path, std::set<std::string>> read_hashes(const fs::path& file) {
  std::map<fs::path, std::set<std::string>> hashes;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.size() <= hash_digits + 2) continue;
    const fs::path name = line.substr(hash_digits + 2);
    if (name.is_relative() && std::count(name.begin(), name.end(), "..") == 0)
      hashes[name].insert(line.substr(0, hash_digits));
  }
  return hashes;
}

bool is_plain_file(const fs::path& path) {
  return fs::is_regular_file(fs::symlink_status(path));
}

}  // namespace

Manifest::Manifest(const fs::path& file, OnConflict on_conflict)
    : file_(fs::absolute(file)),
      folder_(file_.parent_path()),
      on_conflict_(on_conflict),
      hashes_(read_hashes(file_)) {}

Manifest Manifest::beside(const fs::path& output, std::string_view command) {
  const std::string name = output.filename().string().substr(0, 150);
  return {output.parent_path() / fmt::format(".{}.{}.manifest", name, command), OnConflict::refuse};
}

// Rewrites the manifest without its outdated lines.
Manifest::~Manifest() {
  if (changes_.empty()) return;
  appending_ = Descriptor();
  try {
    auto hashes = read_hashes(file_);
    for (const auto& [name, hash] : changes_) {
      hashes.erase(name);
      if (!hash.empty()) hashes[name] = {hash};
    }
    std::string text;
    for (const auto& [name, versions] : hashes) {
      for (const std::string& hash : versions) text += line_for(hash, name);
    }
    if (text.empty()) {
      fs::remove(file_);
    } else {
      write_atomically(file_, text, Durability::unsynced);
    }
  } catch (const std::exception&) {
    return;  // the manifest is still valid with the outdated lines
  }
}

fs::path Manifest::name_of(const fs::path& file) const {
  return fs::absolute(file).lexically_normal().lexically_relative(folder_.lexically_normal());
}

bool Manifest::owns(const fs::path& file) const {
  const auto entry = hashes_.find(name_of(file));
  return entry != hashes_.end() && is_plain_file(file) && entry->second.contains(hash_file(file));
}

std::vector<fs::path> Manifest::files_in(const fs::path& path) const {
  const fs::path start = name_of(path) == "." ? fs::path() : name_of(path);
  std::vector<fs::path> files;
  for (auto entry = hashes_.lower_bound(start); entry != hashes_.end() && lies_in(entry->first, start);
       ++entry)
    files.push_back(folder_ / entry->first);
  return files;
}

void Manifest::add(const fs::path& file, const std::string& hash) {
  const fs::path name = name_of(file);
  if (hashes_[name].contains(hash)) return;
  if (!appending_) appending_ = open_file(file_, O_WRONLY | O_CREAT | O_APPEND);
  const std::string line = line_for(hash, name);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = ::write(appending_.get(), rest.data(), rest.size());
    if (written < 0)
      throw std::system_error(errno, std::generic_category(), "cannot write " + display_path(file));
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  hashes_[name].insert(hash);
}

void Manifest::claim(const fs::path& file) {
  if (!is_present(file) || (is_plain_file(file) && fs::is_empty(file)) || owns(file)) return;
  handle_conflict(file);
}

void Manifest::claim_all(const std::vector<fs::path>& files, const FileSet& inputs) {
  for (const auto& some : {files, files_in(folder_)}) {
    for (const fs::path& file : some) {
      if (!inputs.find_in(file)) continue;
      throw InputError(
          fmt::format("{} is read as input, and is not overwritten; give a new name", display_path(file)));
    }
  }
  for (const fs::path& file : files) claim(file);
}

void Manifest::prepare(const fs::path& file, const std::string& hash) {
  fs::create_directories(fs::absolute(file).parent_path());
  if (!is_plain_file(file) || hash_file(file) != hash) claim(file);  // overwriting equal bytes is safe
  add(file, hash);
}

void Manifest::write(const fs::path& file, std::string_view bytes, Durability durability) {
  const std::string hash = hash_bytes(bytes);
  prepare(file, hash);
  write_atomically(file, bytes, durability);
  changes_[name_of(file)] = hash;
}

void Manifest::move_in(const fs::path& from, const fs::path& file) {
  const std::string hash = hash_file(from);
  prepare(file, hash);
  fs::rename(from, file);
  changes_[name_of(file)] = hash;
}

void Manifest::remove(const fs::path& path) {
  for (const fs::path& file : files_in(path)) {
    if (owns(file)) fs::remove(file);
    hashes_.erase(name_of(file));
    changes_[name_of(file)].clear();
  }
  remove_empty_folders(path);
}

void Manifest::clear(const fs::path& path) {
  remove(path);
  if (is_present(path)) handle_conflict(path);
}

void Manifest::remove_stale() {
  for (const fs::path& file : files_in(folder_)) {
    if (changes_.contains(name_of(file))) continue;
    remove(file);
    if (is_present(file))
      log::warn("{} is from an earlier call and was changed since, so it stays", display_path(file));
  }
}

void Manifest::handle_conflict(const fs::path& path) {
  if (on_conflict_ == OnConflict::refuse) {
    throw InputError(fmt::format("{} {}, and is not overwritten; move it away, or give a new name",
                                 display_path(path),
                                 lists(path) ? "was changed since cleanfold wrote it"
                                             : "is not recorded as an output of this command"));
  }
  fs::path aside;
  for (int number = 1; aside.empty() || is_present(aside); ++number) {
    aside = path.parent_path() /
            fmt::format("{}.kept-{}{}", path.stem().string(), number, path.extension().string());
  }
  fs::rename(path, aside);
  permissions::limit(aside);
  log::warn("{} was changed, or is not recorded as cleanfold's, so it is kept as {}", display_path(path),
            aside.filename().string());
}

}  // namespace cleanfold
