#include "trainers/pass/microbatch.hpp"

#include <array>

namespace cleanfold {
namespace {

constexpr std::array own_tensors = {std::pair("inputs", &Microbatch::inputs),
                                    std::pair("picked", &Microbatch::picked),
                                    std::pair("targets", &Microbatch::targets)};

}  // namespace

TensorMap Microbatch::tensors() const {
  TensorMap all = named_inputs;
  for (const auto& [name, member] : own_tensors) {
    if ((this->*member).defined()) all[name] = this->*member;
  }
  return all;
}

void Microbatch::set_tensors(TensorMap tensors) {
  for (const auto& [name, member] : own_tensors) {
    this->*member = tensors[name];
    tensors.erase(name);
  }
  named_inputs = std::move(tensors);
}

}  // namespace cleanfold
