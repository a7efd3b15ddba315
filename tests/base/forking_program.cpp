// A program to make a template of: `say` shows what a child was given, `sleep` waits to be killed.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/forking.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments = cleanfold::serve_forks(argc, argv);
  if (arguments.front() == "sleep") ::pause();
  const char* word = std::getenv("WORD");
  std::printf("%s|%s|%c", arguments.back().c_str(), word != nullptr ? word : "unset", std::getchar());
  return 3;
}
