#pragma once

#include <set>
#include <string>

namespace torch::jit {
struct Module;
}

namespace cleanfold {

/// What the code of a TorchScript model shows without being run.
struct ScriptCode {
  std::string baked_mode;          // "dropout" or "BatchNorm", if one cannot follow train() and eval()
  std::set<std::string> assigned;  // the attributes that forward() or loss() assign to, without their modules
  std::set<std::string> unsaved;   // those that they change, and that hold neither a tensor nor a number
  std::string last_weight;         // the last matrix or filter bank that forward() uses
  bool loss_expects_logits = false;  // or log-probabilities
};

ScriptCode read_code(const torch::jit::Module& module);

/// Turns the model's own casts to fp16 and bf16 into casts to fp32, to go with its promoted weights. Call it
/// before anything else reads or runs the code.
void widen_half_casts(const torch::jit::Module& module);

}  // namespace cleanfold
