#include "trainers/loop/flat_buffers.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/loop/flat.hpp"
#include "trainers/loop/weights_copy.hpp"

namespace cleanfold::trainers {

FlatBuffers::FlatBuffers(const Model& model, const settings::Settings& settings) {
  const at::NoGradGuard no_grad;
  std::map<at::ScalarType, FlatLayout> layouts;
  for (const NamedTensor& buffer : model.buffers()) {
    if (!is_constant(model, settings, buffer.name)) layouts[buffer.tensor.scalar_type()].add(buffer);
  }
  for (const auto& [type, layout] : layouts) saved_.push_back(values_.emplace_back(layout.gather()).clone());
}

void FlatBuffers::save() {
  for (std::size_t i = 0; i < values_.size(); ++i) saved_[i].copy_(values_[i]);
}

void FlatBuffers::save_unless(const at::Tensor& halted) {
  for (std::size_t i = 0; i < values_.size(); ++i) at::where_out(saved_[i], halted, saved_[i], values_[i]);
}

void FlatBuffers::restore() {
  for (std::size_t i = 0; i < values_.size(); ++i) values_[i].copy_(saved_[i]);
}

std::vector<at::Tensor> FlatBuffers::weighted_changes(double share, bool leads) const {
  std::vector<at::Tensor> changes;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const at::Tensor change =
        at::where(values_[i] == saved_[i], 0, values_[i].to(at::kFloat) - saved_[i].to(at::kFloat));
    changes.push_back(change * (values_[i].is_floating_point() ? share : leads ? 1 : 0));
  }
  return changes;
}

void FlatBuffers::apply_changes(const at::Tensor& changes) {
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < values_.size(); offset += values_[i++].numel())
    values_[i].copy_(saved_[i].to(at::kDouble) + changes.narrow(0, offset, values_[i].numel()));
}

}  // namespace cleanfold::trainers
