#include "checkpoints/hub/hub.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "base/permissions.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "checkpoints/hub/cache.hpp"
#include "checkpoints/hub/checksum.hpp"
#include "checkpoints/hub/client.hpp"
#include "checkpoints/hub/environment.hpp"

namespace cleanfold::checkpoints {
namespace {

fs::path local_weights(const std::string& source) {
  fs::path weights = fs::absolute(source);
  if (fs::is_directory(weights)) weights /= hub::default_file;
  if (fs::is_regular_file(weights)) return weights;
  throw InputError(no_such_file(weights, display_path(weights)) +
                   "; expected a file of weights, a folder with model.safetensors, or hf://OWNER/NAME");
}

// In a cache without symlinks the expected hash is unknown, so the file is not verified.
bool is_cached(const fs::path& entry) {
  return fs::is_symlink(entry) ? hub::is_intact(entry.parent_path() / fs::read_symlink(entry))
                               : fs::is_regular_file(entry);
}

void require_online(const fs::path& entry) {
  if (!hub::offline()) return;
  throw InputError(
      fmt::format("{} the cache {}, and HF_HUB_OFFLINE forbids a download. Run `cleanfold check` once "
                  "without it, on a machine that is online and shares this cache, or give a local file",
                  fs::exists(entry) ? "damaged in" : "not in", display_path(hub::cache_folder())));
}

fs::path store(const hub::RemoteFile& file, const hub::ModelCache& cache) {
  const fs::path blob = cache.blob(file.etag);
  if (!hub::is_intact(blob) || (file.size && fs::file_size(blob) != *file.size)) {
    const std::string size =
        file.size ? fmt::format(" ({})", format_bytes(static_cast<std::int64_t>(*file.size))) : "";
    log::info("downloading hf://{}/{}{}", file.address.repository, file.address.file, size);
    fs::create_directories(blob.parent_path());
    hub::download(file, blob);
  }
  cache.record_file(file.commit, file.address.file, file.etag);
  return cache.snapshot(file.commit) / file.address.file;
}

fs::path hub_weights(hub::Address address) {
  const hub::ModelCache cache(hub::cache_folder(), address.repository);
  const std::string revision = address.revision;
  fs::path entry;
  if (const auto commit = cache.commit_of(revision)) {
    entry = cache.snapshot(*commit) / address.file;
    if (is_cached(entry)) return entry;
    if (fs::exists(entry)) {
      log::warn("{} does not have the hash that the hub gave for it", display_path(entry));
      address.revision = *commit;
    }
  }
  require_online(entry);
  const hub::RemoteFile weights = hub::describe(address);
  entry = store(weights, cache);
  cache.record_revision(revision, weights.commit);
  return entry;
}

std::optional<fs::path> hub_file_beside(const hub::Address& weights, const std::string& name) {
  const hub::ModelCache cache(hub::cache_folder(), weights.repository);
  const std::string commit = cache.commit_of(weights.revision).value();
  const std::string file = fs::path(weights.file).replace_filename(name);
  fs::path entry = cache.snapshot(commit) / file;
  if (is_cached(entry)) return entry;
  if (cache.is_absent(commit, file)) return std::nullopt;
  require_online(entry);
  auto remote = hub::describe_if_present({weights.repository, commit, file});
  if (!remote) {
    cache.record_absence(commit, file);
    return std::nullopt;
  }
  remote->commit = commit;
  return store(*remote, cache);
}

template <class Fetch>
auto from_hub(const std::string& what, const Fetch& fetch) {
  const permissions::Exemption shared_cache;
  try {
    return fetch();
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: {}; set HF_HUB_CACHE to a folder with space that you can write to",
                                 what, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", what, error.what()));
  }
}

}  // namespace

bool is_on_hub(const std::string& source) {
  return source.starts_with(hub::scheme);
}

fs::path fetch_weights(const std::string& source) {
  if (is_on_hub(source))
    return from_hub(source, [address = hub::parse_address(source)] { return hub_weights(address); });
  if (source.find("://") != std::string::npos) {
    throw InputError(source +
                     ": only hf://OWNER/NAME is downloaded; use that, or save the file and give its path");
  }
  try {
    return local_weights(source);
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

std::optional<fs::path> fetch_beside(const std::string& source, const std::string& name) {
  if (is_on_hub(source)) {
    return from_hub(fmt::format("{} of {}", name, source),
                    [&] { return hub_file_beside(hub::parse_address(source), name); });
  }
  const fs::path file = local_weights(source).replace_filename(name);
  return fs::is_regular_file(file) ? std::optional(file) : std::nullopt;
}

}  // namespace cleanfold::checkpoints
