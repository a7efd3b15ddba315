#pragma once

#include <concepts>
#include <type_traits>

namespace cleanfold {

/// The quotient, rounded up. `count` is not negative, and `by` is positive.
template <std::integral A, std::integral B>
constexpr std::common_type_t<A, B> divide_up(A count, B by) {
  return (count + by - 1) / by;
}

}  // namespace cleanfold
