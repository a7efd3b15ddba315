#include "trainers/pass/microbatch.hpp"

#include <array>

namespace cleanfold::trainers {
namespace {

constexpr std::array own_tensors = {std::pair("inputs", &Microbatch::inputs),
                                    std::pair("picked", &Microbatch::picked),
                                    std::pair("targets", &Microbatch::targets)};

}  // namespace

checkpoints::TensorMap Microbatch::tensors() const {
  checkpoints::TensorMap all = named_inputs;
  for (const auto& [name, member] : own_tensors) {
    if ((this->*member).defined()) all[name] = this->*member;
  }
  return all;
}

void Microbatch::set_tensors(checkpoints::TensorMap tensors) {
  for (const auto& [name, member] : own_tensors) {
    this->*member = tensors[name];
    tensors.erase(name);
  }
  named_inputs = std::move(tensors);
}

}  // namespace cleanfold::trainers
