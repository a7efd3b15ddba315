#include "planning/export_store.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "base/paths.hpp"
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

}  // namespace

std::optional<StoredExport> ExportStore::find(const std::string& id, const fs::path& code) const {
  const fs::path entry = folder_ / (id + ".json");
  if (!fs::is_regular_file(entry)) return std::nullopt;
  Json answer = Json::parse(read_file(entry), nullptr, /*allow_exceptions=*/false);
  if (!answer.contains("sources") || !answer.contains("file")) return std::nullopt;
  for (const auto& [source, hash] : answer.at("sources").items()) {
    if (!has_content(code / source, hash)) return std::nullopt;
  }
  const std::string name = answer.at("file");
  const fs::path file = name.empty() ? fs::path() : folder_ / name;
  if (!file.empty() && !has_content(file, file.stem())) return std::nullopt;
  return StoredExport{id, std::move(answer), file};
}

StoredExport ExportStore::add(const std::string& id, Json answer, const fs::path& made,
                              const std::string& extension, const fs::path& code) const {
  Json sources = Json::object();
  for (const fs::path source : answer.at("sources")) {
    if (!fs::exists(source)) continue;  // a module that Python generated, and removed as it ended
    sources[(lies_in(source, code) ? source.lexically_relative(code) : source).string()] = hash_file(source);
  }
  Json packages = Json::object();
  for (const std::string file : answer.at("packages")) packages[file] = stamp_of(file);
  const std::string name = fs::exists(made) ? hash_file(made) + extension : "";
  answer.update({{"sources", sources}, {"packages", packages}, {"file", name}});
  if (!name.empty()) fs::rename(made, folder_ / name);
  write_atomically(folder_ / (id + ".json"), json_document(answer));
  return {id, std::move(answer), name.empty() ? fs::path() : folder_ / name};
}

void ExportStore::keep(const StoredExport& exported) const {
  fs::create_directories(folder_);
  permissions::limit(folder_);
  const fs::path copy = folder_ / exported.file.filename();
  if (!exported.file.empty() && !has_content(copy, copy.stem()))
    write_atomically(copy, MappedFile(exported.file).bytes());
  Json answer = exported.answer;
  answer.erase("packages");  // a run keeps its export, whatever is installed later
  write_atomically(folder_ / (exported.id + ".json"), json_document(answer));
}

bool has_same_packages(const StoredExport& exported) {
  return std::ranges::all_of(exported.answer.at("packages").get_ref<const Json::object_t&>(),
                             [](const auto& entry) { return entry.second == stamp_of(entry.first); });
}

}  // namespace cleanfold::planning
