#pragma once

#include <set>
#include <string>

namespace torch::jit {
struct Module;
}

namespace cleanfold::trainers {

/// Facts from a static analysis of a TorchScript model's code.
struct ScriptCode {
  std::string baked_mode;            // "dropout" or "BatchNorm", if such a layer ignores train() and eval()
  std::set<std::string> assigned;    // attributes that forward() or loss() assign to, without module paths
  std::set<std::string> unsaved;     // changed attributes that are neither tensors nor numbers
  std::string last_weight;           // the last matrix or filter bank that forward() uses
  bool loss_expects_logits = false;  // also true if loss() expects log-probabilities
};

ScriptCode read_code(const torch::jit::Module& module);

/// Turns the model's own casts to fp16 and bf16 into casts to fp32, to match weights that are promoted to
/// fp32. Call before anything else reads or runs the code.
void widen_half_casts(const torch::jit::Module& module);

}  // namespace cleanfold::trainers
