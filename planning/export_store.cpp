#include "planning/export_store.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/permissions.hpp"

namespace cleanfold::planning {
namespace {

// Installing a package writes its files anew.
std::string stamp_of(const fs::path& file) {
  std::error_code absent;
  return fmt::format("{} {}", fs::file_size(file, absent),
                     fs::last_write_time(file, absent).time_since_epoch().count());
}

bool has_content(const fs::path& file, const std::string& hash) {
  return fs::is_regular_file(file) && hash_file(file) == hash;
}

std::string hash_of_variable(const std::string& name) {
  return hash_bytes(environment_variable(name.c_str()).value_or(""));
}

std::optional<StoredExport> read_if_current(const fs::path& entry, const fs::path& code) {
  Json answer = Json::parse(read_file(entry), nullptr, /*allow_exceptions=*/false);
  if (!answer.contains("sources") || !answer.contains("file")) return std::nullopt;
  for (const auto& [source, hash] : answer.at("sources").items()) {
    if (!has_content(code / source, hash)) return std::nullopt;
  }
  const std::string name = answer.at("file");
  const fs::path file = name.empty() ? fs::path() : entry.parent_path() / name;
  if (!file.empty() && !has_content(file, file.stem())) return std::nullopt;
  return StoredExport{entry.stem(), std::move(answer), file};
}

}  // namespace

std::optional<StoredExport> ExportStore::find(const std::string& id, const fs::path& code) const {
  std::optional<StoredExport> best;
  std::error_code no_folder;
  for (const fs::path& entry : fs::directory_iterator(folder_, no_folder)) {
    if (!entry.filename().string().starts_with(id) || entry.extension() != ".json") continue;
    // Two can be current if the code reads a file only where it finds one.
    const auto found = read_if_current(entry, code);
    if (found && (!best || found->answer.at("sources").size() > best->answer.at("sources").size()))
      best = found;
  }
  return best;
}

StoredExport ExportStore::add(const std::string& id, Json answer, const fs::path& made,
                              const std::string& extension, const fs::path& code) const {
  Json sources = Json::object();
  for (const fs::path source : answer.at("sources")) {
    // Python may have generated a module, and removed it as it ended.
    if (fs::exists(source)) sources[source.lexically_proximate(code).string()] = hash_file(source);
  }
  Json packages = Json::object();
  for (const std::string file : answer.at("packages")) packages[file] = stamp_of(file);
  Json variables = Json::object();
  for (const std::string name : answer.at("variables")) variables[name] = hash_of_variable(name);
  const std::string file = fs::exists(made) ? hash_file(made) + extension : "";
  answer.update({{"sources", sources}, {"packages", packages}, {"variables", variables}, {"file", file}});
  if (!file.empty()) fs::rename(made, folder_ / file);
  const std::string name = id + '-' + hash_bytes(json_line(sources)).substr(0, 16);
  write_atomically(folder_ / (name + ".json"), json_document(answer));
  return {name, std::move(answer), file.empty() ? fs::path() : folder_ / file};
}

void ExportStore::keep(const StoredExport& exported) const {
  fs::create_directories(folder_);
  permissions::limit(folder_);
  const fs::path copy = folder_ / exported.file.filename();
  if (!exported.file.empty() && !has_content(copy, copy.stem()))
    write_atomically(copy, MappedFile(exported.file).bytes());
  Json answer = exported.answer;
  // A run keeps its export, whatever is installed or set later.
  answer.erase("packages");
  answer.erase("variables");
  write_atomically(folder_ / (exported.name + ".json"), json_document(answer));
}

bool has_same_environment(const StoredExport& exported) {
  const auto are_current = [&](const char* kind, const auto& present) {
    return std::ranges::all_of(exported.answer.at(kind).get_ref<const Json::object_t&>(),
                               [&](const auto& entry) { return entry.second == present(entry.first); });
  };
  return are_current("packages", stamp_of) && are_current("variables", hash_of_variable);
}

}  // namespace cleanfold::planning
