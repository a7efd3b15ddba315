#pragma once

#include "base/random.hpp"
#include "checkpoints/safetensors.hpp"
#include "trainers/models/output.hpp"

namespace cleanfold::trainers {

struct ModelSpec;
struct NamedTensor;

/// [bags, samples], true where a sample is in a bag. The batch is the samples of all bags.
inline constexpr const char* bags_input = "bags";
/// [rows, inputs]: the coded columns of data.features.
inline constexpr const char* covariates_input = "covariates";

/// What data.bags and data.features add after any network.
///
/// It needs only the network's outputs, because a linear last layer commutes with both steps:
/// - Pooling the features by attention, and then classifying, equals pooling the logits. The attention is
///   Ilse, Tomczak and Welling's gated one, whose two hidden vectors are further outputs of that layer.
/// - Joining the columns' hidden vector to the features equals adding logits of their own.
class JointHead {
 public:
  static constexpr const char* module = "cleanfold_head";

  /// Null if `spec` has neither bags nor covariates.
  static std::unique_ptr<JointHead> of(const ModelSpec& spec, c10::Device device);

  std::vector<NamedTensor> parameters() const;
  void initialize(const Seeds& seeds) const;
  /// Throws InputError if the network has not given the outputs that it was built for.
  Output operator()(const Output& output, const checkpoints::TensorMap& named_inputs) const;

 private:
  void add_layer(const std::string& name, std::int64_t in, std::int64_t out, c10::Device device);
  at::Tensor layer(const std::string& name, const at::Tensor& x) const;

  std::int64_t classes_ = 0, network_outputs_ = 0;
  std::map<std::string, std::pair<at::Tensor, at::Tensor>> layers_;  // weights and biases
};

}  // namespace cleanfold::trainers
