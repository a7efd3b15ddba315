#include "base/random.hpp"

namespace cleanfold {

std::uint64_t Seeds::of(std::string_view purpose, std::int64_t step) const {
  std::uint64_t state = 0;
  const auto absorb = [&](std::int64_t value) {
    state = Random(state ^ static_cast<std::uint64_t>(value)).next();
  };
  absorb(seed);
  absorb(repeat);
  absorb(fold);
  for (const char letter : purpose) absorb(static_cast<unsigned char>(letter));
  absorb(step);
  return state;
}

std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

std::uint64_t Random::below(std::uint64_t bound) {
  const std::uint64_t surplus = -bound % bound;  // 2^64 mod bound: these draws would favour small values
  std::uint64_t bits = next();
  while (bits < surplus) bits = next();
  return bits % bound;
}

double Random::uniform() {
  return static_cast<double>(next() >> 11) * 0x1p-53;
}

}  // namespace cleanfold
