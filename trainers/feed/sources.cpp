#include "trainers/feed/sources.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "datasets/cache/leftovers.hpp"

namespace cleanfold::trainers {

fs::path nearest_copy(const fs::path& file) {
  const auto stage = environment_variable("CLEANFOLD_STAGED");
  if (fs::path copy = datasets::place_in_cache(stage.value_or(""), file.filename());
      stage && fs::exists(copy)) {
    log::info("reading the staged copy {}", copy.string());
    return copy;
  }
  if (exists_now(file)) return file;
  throw InputError(
      fmt::format("the sample cache {} is gone, or this node cannot see it; run again (an amended fold "
                  "with its --amend), with run.cache_dir on a shared file system",
                  file.string()));
}

Sources::Sources(const records::Recipe& recipe) : cache(nearest_copy(recipe.cache)) {
  if (!recipe.masks.empty()) masks.emplace(nearest_copy(recipe.masks));
  if (!recipe.edges.empty()) edges = nearest_copy(recipe.edges);
}

}  // namespace cleanfold::trainers
