#include "trainers/kernels/kernels.hpp"

namespace cleanfold::trainers::kernels {

namespace avx2 {
const Kernels* instance();
}
namespace avx512 {
const Kernels* instance();
}

std::vector<const Kernels*> available() {
  std::vector<const Kernels*> found;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) found.push_back(avx512::instance());
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(avx2::instance());
#endif
  return found;
}

}  // namespace cleanfold::trainers::kernels
