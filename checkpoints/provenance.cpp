#include "checkpoints/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "base/hash.hpp"
#include "base/problems.hpp"

namespace cleanfold::checkpoints {
namespace {

constexpr std::size_t hash_digits = 16;
// 250,000 hashes take 4 MB of a safetensors header, whose limit is 100 MB. A larger training set keeps its
// lowest hashes, which are a random sample.
constexpr std::size_t max_hashes = 250'000;
constexpr double unguessable_bits = 64;
constexpr std::string_view hex_digits = "0123456789abcdef";

bool has_rows_of_features(const datasets::SampleCache& cache) {
  return cache.layout().shape.size() == 1;
}

// A category is hashed by its text, because its index depends on the other rows.
std::string hash_of_row(const datasets::SampleCache& cache, const std::vector<tasks::Feature>& features,
                        std::size_t row) {
  if (!has_rows_of_features(cache)) return std::string(cache.content_hash(row));
  std::vector<float> values(cache.layout().elements());
  cache.read_row(row, values.data());
  std::string texts;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (features[i].categories.empty() || std::isnan(values[i])) continue;
    texts += features[i].categories.at(static_cast<std::size_t>(std::exchange(values[i], 0))) + '\0';
  }
  return hash_bytes(
      texts.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)));
}

std::string hash_of_rows(const datasets::SampleCache& cache, const std::vector<tasks::Feature>& features,
                         std::span<const int> rows) {
  Hasher hasher;
  for (const int row : rows) hasher.add(hash_of_row(cache, features, row));
  return hasher.hex();
}

// Blank images also occur in unrelated data sets, so they identify nothing.
bool is_blank(const datasets::SampleCache& cache, const std::vector<tasks::Feature>& features, int row) {
  const std::string_view bytes = cache.row(row);
  return features.empty() && bytes.starts_with(bytes.substr(datasets::element_bytes(cache.layout().type)));
}

// Estimates a row's entropy as the sum of the columns' collision entropies, over the first rows.
bool can_be_guessed(const datasets::SampleCache& cache, std::span<const int> rows) {
  const std::size_t width = cache.layout().elements();
  const std::size_t count = std::min(rows.size(), std::clamp<std::size_t>((1 << 22) / width, 16, 1024));
  std::vector<float> values(count * width);
  for (std::size_t i = 0; i < count; ++i) cache.read_row(rows[i], &values[i * width]);
  const double pairs = std::max(0.5 * static_cast<double>(count * (count - 1)), 1.0);
  double bits = 0;
  for (std::size_t column = 0; column < width && bits < unguessable_bits; ++column) {
    std::map<std::uint32_t, double> counts;
    double equal_pairs = 0;
    for (std::size_t i = 0; i < count; ++i)
      equal_pairs += counts[std::bit_cast<std::uint32_t>(values[i * width + column])]++;
    bits += std::log2(pairs / std::max(equal_pairs, 1.0));
  }
  return bits < unguessable_bits;
}

std::string mask_of(std::span<const int> sorted_rows) {
  std::string mask(sorted_rows.empty() ? 0 : sorted_rows.back() / 4 + 1, '0');
  for (const int row : sorted_rows)
    mask[row / 4] = hex_digits[hex_digits.find(mask[row / 4]) | 1U << row % 4];
  return mask;
}

std::vector<int> rows_in(std::string_view mask) {
  std::vector<int> rows;
  for (int row = 0; row < 4 * std::ssize(mask); ++row) {
    if ((hex_digits.find(mask[row / 4]) & 1U << row % 4) != 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace

Metadata read_metadata(const fs::path& file) {
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  if (bytes.size() <= 8 || bytes[8] != '{') return {};
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), 8);
  try {
    return parse_json(bytes.substr(8, header_size), file.string()).value("__metadata__", Metadata());
  } catch (const std::exception&) {
    return {};  // the code that loads the tensors reports the damaged header
  }
}

Provenance provenance_in(const Metadata& metadata, const fs::path& file) {
  if (!metadata.contains(provenance_key)) return {};
  try {
    return parse_json(metadata.at(provenance_key), provenance_key).get<Provenance>();
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: its {} is damaged ({}); fetch the file again", display_path(file),
                                 provenance_key, error.what()));
  }
}

Provenance with_rows(Provenance inherited, const datasets::SampleCache& cache,
                     const std::vector<tasks::Feature>& features,
                     const settings::Settings::Preprocess& preprocess, std::vector<int> rows) {
  std::ranges::sort(rows);
  TrainingData data{cache.layout().shape, preprocess.spacing, preprocess.window, preprocess.fit};
  if (has_rows_of_features(cache) && can_be_guessed(cache, rows)) {
    data.row_mask = mask_of(rows);
    data.rows_hash = hash_of_rows(cache, features, rows);
  } else {
    std::vector<std::uint64_t> hashes;
    for (const int row : rows) {
      if (is_blank(cache, features, row)) continue;
      hashes.push_back(std::stoull(hash_of_row(cache, features, row).substr(0, hash_digits), nullptr, 16));
    }
    std::ranges::sort(hashes);
    hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
    hashes.resize(std::min(hashes.size(), max_hashes));
    data.hashes = fmt::format("{:016x}", fmt::join(hashes, ""));
  }
  if (std::ranges::count(inherited, data) == 0) inherited.push_back(std::move(data));
  return inherited;
}

std::vector<bool> find_rows(const TrainingData& data, const datasets::SampleCache& cache,
                            const std::vector<tasks::Feature>& features) {
  if (data.row_mask.empty()) {
    std::vector<std::string> hashes;
    for (std::size_t row = 0; row < cache.rows(); ++row) hashes.push_back(hash_of_row(cache, features, row));
    return find_hashes(data, hashes);
  }
  std::vector<bool> found(cache.rows());
  const std::vector<int> rows = rows_in(data.row_mask);
  if (rows.empty() || rows.back() >= std::ssize(found) ||
      hash_of_rows(cache, features, rows) != data.rows_hash)
    return found;
  for (const int row : rows) found[row] = true;
  return found;
}

std::vector<bool> find_hashes(const TrainingData& data, std::span<const std::string> content_hashes) {
  std::unordered_set<std::string_view> known;
  for (std::size_t first = 0; first < data.hashes.size(); first += hash_digits)
    known.insert(std::string_view(data.hashes).substr(first, hash_digits));
  std::vector<bool> found;
  for (const std::string_view hash : content_hashes)
    found.push_back(known.contains(hash.substr(0, hash_digits)));
  return found;
}

}  // namespace cleanfold::checkpoints
