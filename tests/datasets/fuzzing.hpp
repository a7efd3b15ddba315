#pragma once

#include "base/problems.hpp"
#include "base/random.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {

inline std::string mutated(std::string bytes, Random& random) {
  constexpr std::string_view telling = "\",;\t\n.-e019()':\xff";
  for (std::size_t edits = 1 + random.below(3); edits > 0; --edits) {
    // Half of the edits fall among the headers.
    const std::size_t at = random.below(random.below(2) == 0 ? bytes.size() : std::min(bytes.size(), 200UL));
    const std::size_t kind = random.below(8);
    if (kind == 0) {
      bytes.erase(at + 1, random.below(40));
    } else if (kind == 1) {
      bytes.insert(at, bytes.substr(random.below(bytes.size()), 12));
    } else {
      bytes[at] = kind < 5 ? telling[random.below(telling.size())] : static_cast<char>(random.next());
    }
  }
  return bytes;
}

/// Each mutant must pass the checks in `read` or be refused with an `Error`, and some must do each.
template <class Error = InputError>
void fuzz(const std::string& original, int rounds, const std::function<void(const std::string&)>& read) {
  Random random(1);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    try {
      read(mutated(original, random));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

}  // namespace cleanfold::test
