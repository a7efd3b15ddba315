#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <list>

namespace torch {
class Library;
}

namespace cleanfold::trainers {

/// The arguments of a BatchNorm or an InstanceNorm that has running statistics.
struct NormCall {
  at::Tensor input;
  at::Tensor running_mean, running_var;
  bool training = false;  // normalises with the input's statistics, and updates the running statistics
  double momentum = 0;
  bool is_instance_norm = false;
};

/// Scope guard that passes each NormCall of this thread to a visitor, which may change the arguments. Works
/// for built-in networks, TorchScript and plug-ins. Only one hook may exist at a time.
class NormHook {
 public:
  using Visitor = std::function<void(NormCall&)>;

  explicit NormHook(Visitor visitor);
  NormHook(const NormHook&) = delete;
  NormHook& operator=(const NormHook&) = delete;
  ~NormHook();

  /// For a kernel that does not go through LibTorch's dispatcher. Does nothing if there is no hook.
  static void visit(NormCall& call);

 private:
  Visitor visitor_;
  std::list<torch::Library> registrations_;
};

}  // namespace cleanfold::trainers
