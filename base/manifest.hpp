#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/paths.hpp"

namespace cleanfold {

/// Replaces or deletes a file only if cleanfold wrote it and nobody has changed it since.
///
/// The manifest is a text file with a line `HASH  NAME` for each file in its folder or below. A line is
/// written before its file, so the file is listed even if the process is killed. A file that is not listed,
/// or is a link, counts as foreign: cleanfold does not own it.
class Manifest {
 public:
  /// What to do if a foreign file is at the path of an output.
  enum class OnConflict {
    refuse,     // throw InputError; for a path that the user has named
    set_aside,  // rename the file, with a warning; for the fixed names of a run directory
  };

  Manifest(const fs::path& file, OnConflict on_conflict);
  /// The manifest of a single output of `command`, hidden beside it.
  static Manifest beside(const fs::path& output, std::string_view command);
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;
  ~Manifest();

  bool empty() const { return hashes_.empty(); }
  bool lists(const fs::path& file) const { return hashes_.contains(name_of(file)); }
  /// Whether the file is listed and unchanged.
  bool owns(const fs::path& file) const;
  /// The listed files at or below `path`.
  std::vector<fs::path> files_in(const fs::path& path) const;

  /// Lists a file that cleanfold has written without write(). `hash` is the result of hash_file().
  void add(const fs::path& file, const std::string& hash);
  /// Applies OnConflict if writing `file` would overwrite a foreign file.
  void claim(const fs::path& file);
  /// Calls claim() on all outputs of a command, before any is written. Throws InputError if one of `inputs`
  /// is an output, or a listed output of an earlier command, which remove_stale() would delete.
  void claim_all(const std::vector<fs::path>& files, const FileSet& inputs);
  void write(const fs::path& file, std::string_view bytes, Durability durability = Durability::synced);
  /// Renames `from` to `file` and lists it. Both must be on the same file system.
  void move_in(const fs::path& from, const fs::path& file);

  /// Removes the owned files at or below `path`, and the folders that become empty. Foreign files stay.
  void remove(const fs::path& path);
  /// Like remove(), then applies OnConflict if anything is left at `path`.
  void clear(const fs::path& path);
  /// Removes the owned files from earlier commands that this command has not written again.
  void remove_stale();

 private:
  fs::path name_of(const fs::path& file) const;
  void prepare(const fs::path& file, const std::string& hash);
  void handle_conflict(const fs::path& path);

  fs::path file_;
  fs::path folder_;
  OnConflict on_conflict_;
  std::map<fs::path, std::set<std::string>> hashes_;  // several hashes if a writer was killed
  std::map<fs::path, std::string> changes_;           // made by this object; an empty hash means removed
  Descriptor appending_;
};

}  // namespace cleanfold
