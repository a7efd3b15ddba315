// Open MPI may link UCX, which patches the C library's memory calls while it is loaded, and spins after each
// patch: 0.4 s in all, before main(). Only a rank that may use the network has a use for that. UCX can be
// told so only through the environment, and setenv() has no effect this early. So the entry of PATH, which no
// library needs while it loads, is lent to UCX's variable until they all have.

#include <unistd.h>

#include <initializer_list>
#include <string_view>
#include <utility>

#include "runner/ranks/launch.hpp"

namespace cleanfold {
namespace {

// Code that runs before main() can reach nothing but globals.
constexpr const char* no_patches = "UCX_MEM_EVENTS=no";
char* lent = nullptr;

char** entry_of(char** environment, std::string_view start) {
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(start)) return environment;
  }
  return nullptr;
}

void before_libraries(int argc, char** argv, char** environment) {
  if (entry_of(environment, "UCX_MEM_") != nullptr) return;
  const bool on_one_host = argc > 1 && std::string_view(argv[1]) == launched_rank_command;
  for (const char* of_a_rank : {"OMPI_COMM_WORLD_SIZE=", "PMIX_RANK=", "PMI_RANK="}) {
    if (!on_one_host && entry_of(environment, of_a_rank) != nullptr) return;
  }
  if (char** path = entry_of(environment, "PATH="))
    lent = std::exchange(*path, const_cast<char*>(no_patches));
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* hook = &before_libraries;

[[gnu::constructor]] void after_libraries() {
  char** entry = lent != nullptr ? entry_of(environ, no_patches) : nullptr;
  if (entry != nullptr) *entry = lent;
}

}  // namespace
}  // namespace cleanfold
