#include "datasets/cache/edges.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "base/hash.hpp"
#include "base/permissions.hpp"
#include "datasets/cache/leftovers.hpp"

namespace cleanfold::datasets {
namespace {

// The file is the hash of the edges, then the edges in the machine's byte order.
constexpr std::size_t hash_length = 32;

}  // namespace

fs::path store_edges(const std::vector<Edge>& edges, const fs::path& folder) {
  const std::string_view bytes(reinterpret_cast<const char*>(edges.data()), edges.size() * sizeof(Edge));
  const std::string hash = hash_bytes(bytes);
  const std::string content = hash + std::string(bytes);
  fs::path file = place_in_cache(folder, hash + ".edges");
  permissions::limit(file);
  if (fs::exists(file) && read_file(file) == content) return file;
  fs::create_directories(file.parent_path());
  write_atomically(file, content);
  return file;
}

std::vector<Edge> read_edges(const fs::path& file) {
  const std::string content = read_file(file);
  const std::string_view bytes = std::string_view(content).substr(std::min(hash_length, content.size()));
  if (bytes.empty() || bytes.size() % sizeof(Edge) != 0 || !content.starts_with(hash_bytes(bytes))) {
    throw std::runtime_error(fmt::format("{} is not a whole file of edges; run again to have it written anew",
                                         display_path(file)));
  }
  std::vector<Edge> edges(bytes.size() / sizeof(Edge));
  std::memcpy(edges.data(), bytes.data(), bytes.size());
  return edges;
}

}  // namespace cleanfold::datasets
