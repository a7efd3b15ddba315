// Prints the fp32 operations a second that one core reaches on registers alone, while CORES run at once.
//
// usage: bench-peak CORES

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "trainers/kernels/simd/lanes.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {
namespace {

double rate() {
  constexpr int chains = 12;
  constexpr int rounds = 20'000'000;
  const volatile float half = 0.5;  // which the compiler cannot see through
  const Vector factor = splat(half);
  Vector sums[chains];
  for (Vector& sum : sums) sum = splat(half);
  const auto began = std::chrono::steady_clock::now();
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = fma(sum, factor, factor);
  }
  [[maybe_unused]] volatile float kept = 0;
  for (const Vector& sum : sums) kept = sum[0] + sum[width - 1];
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
  return 2.0 * width * chains * rounds / seconds.count();
}

double best_rate(std::size_t cores) {
  constexpr std::size_t trials = 15;
  std::vector<double> rates(cores * trials);
  {
    std::vector<std::jthread> threads;
    for (std::size_t core = 0; core < cores; ++core)
      threads.emplace_back([&, core] { std::generate_n(&rates[core * trials], trials, rate); });
  }
  return std::ranges::max(rates);
}

}  // namespace
}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD

int main(int argc, char** argv) {
  const long cores = argc > 1 ? std::max(std::strtol(argv[1], nullptr, 10), 1L) : 1;
  std::printf("%g\n", cleanfold::trainers::kernels::CLEANFOLD_SIMD::best_rate(cores));
}
