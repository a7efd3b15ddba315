#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace cleanfold {

/// Derives the seed of every random draw. A seed depends only on these members, a purpose and a step. So all
/// arms get the same draws, and a step can be repeated without saving a generator's state.
struct Seeds {
  std::int64_t seed = 0;
  int repeat = 0;
  int fold = 0;

  std::uint64_t of(std::string_view purpose, std::int64_t step = 0) const;
};

/// SplitMix64. Unlike the standard library's distributions, it gives the same numbers on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next();
  /// Uniform below `bound`, which is at least 1.
  std::uint64_t below(std::uint64_t bound);
  /// Uniform in [0, 1).
  double uniform();

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace cleanfold
