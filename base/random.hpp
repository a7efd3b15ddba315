#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace cleanfold {

/// The source of every random draw. A seed depends on these numbers, a purpose and a step, and on
/// nothing else, so arms are paired and a step can be repeated without any saved generator.
struct Seeds {
  std::int64_t seed = 0;
  int repeat = 0;
  int fold = 0;

  std::uint64_t of(std::string_view purpose, std::int64_t step = 0) const;
};

/// SplitMix64. Unlike the standard library's distributions, it draws the same on every platform.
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
