#include "trainers/models/initializer.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>

#include <cmath>

namespace cleanfold::trainers {

Initializer Initializer::layer_default(c10::IntArrayRef weight_shape) {
  return uniform(1 / std::sqrt(static_cast<double>(c10::multiply_integers(weight_shape.slice(1)))));
}

void Initializer::fill(const NamedTensor& target, const Seeds& seeds) const {
  const at::NoGradGuard no_grad;
  if (kind == Kind::constant) {
    target.tensor.fill_(size);
    return;
  }
  const at::Generator generator = at::detail::createCPUGenerator(seeds.of("weights " + target.name));
  const at::Tensor values = at::empty(target.tensor.sizes(), at::kFloat);
  target.tensor.copy_(kind == Kind::uniform ? values.uniform_(-size, size, generator)
                                            : values.normal_(0, size, generator));
}

}  // namespace cleanfold::trainers
