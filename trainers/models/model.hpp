#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "checkpoints/safetensors.hpp"
#include "settings/settings.hpp"
#include "trainers/kernels/engine.hpp"
#include "trainers/models/joint_head.hpp"

namespace cleanfold::trainers {

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// The inputs of build_model().
struct ModelSpec {
  settings::Settings settings;
  std::vector<std::int64_t> input_shape;  // of one sample, or of one patch
  int outputs = 0;
  fs::path file;  // that the network is loaded from, unless it is built in
  std::int64_t covariate_inputs = 0;
};

/// The spec for samples of `shape`. For segmentation, the input shape is that of one train.patch.
ModelSpec model_spec(const settings::Settings& settings, const std::vector<std::int64_t>& shape,
                     std::size_t outputs, fs::path file, std::int64_t covariate_inputs = 0);

/// How a message about the network starts: "model.file net.pt2".
std::string where_of(const ModelSpec& spec);

/// The name of a graph's edge input: [2, edges], each edge in both directions. The batch is all nodes.
inline constexpr const char* edges_input = "edges";
/// Returns an undefined tensor if there is no edge input.
inline at::Tensor edges_in(const checkpoints::TensorMap& named_inputs) {
  const auto found = named_inputs.find(edges_input);
  return found == named_inputs.end() ? at::Tensor() : found->second;
}

/// A network. All of its state is in its parameters and buffers.
class Model {
 public:
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// Maps [batch, ...] to logits [batch, classes, ...], returned alone or as the first of several tensors. A
  /// model ignores the `named_inputs` that it does not need.
  virtual c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap& named_inputs) = 0;
  /// Extracts the logits from the result of run(), and applies any JointHead.
  Output output_of(c10::IValue returned, const checkpoints::TensorMap& named_inputs = {}) const;

  struct Body {
    std::int64_t features = 0;     // values for each sample
    checkpoints::TensorMap state;  // the tensors that it reads
  };
  /// run(x) equals head(body(x)). A body computes [batch, ...] for each sample by itself, and draws no random
  /// numbers. Without one, this is empty and the head is the whole network.
  virtual std::optional<Body> body_facts() const { return std::nullopt; }
  virtual at::Tensor body(const at::Tensor& inputs) { return inputs; }
  virtual at::Tensor head(const at::Tensor& features) { return first_tensor(run(features, {})); }
  virtual bool has_own_loss() const { return false; }
  /// The scalar mean of the model's own loss, if it has one.
  virtual std::optional<at::Tensor> own_loss(const c10::IValue&, const at::Tensor&) { return std::nullopt; }
  /// Whether the loss, the model's own or cleanfold's, applies a softmax to the outputs.
  virtual bool loss_expects_logits() const { return true; }
  /// A frozen backbone stays in evaluation mode.
  virtual void set_training(bool training) = 0;
  /// Sets a fold's initial weights, before pretrained weights are loaded. A tensor's values depend only on
  /// the seeds and its name.
  void initialize(const Seeds& seeds);
  /// The reason, if any, why a CUDA graph of one pass might be wrong for the next pass.
  virtual std::optional<std::string> graph_obstacle() const { return std::nullopt; }
  /// The submodule that is running on this thread, if the model can tell.
  virtual std::string running_module() const { return ""; }

  const std::vector<NamedTensor>& parameters() const { return parameters_; }
  const std::vector<NamedTensor>& buffers() const { return buffers_; }
  /// The live tensors, not copies.
  checkpoints::TensorMap state() const;
  void load_state(const checkpoints::TensorMap& state);
  /// Floating-point tensors become `type`.
  void move_to(c10::Device device, c10::ScalarType type);

  /// For the name of a tensor or of a submodule. The head is never part of the backbone.
  bool in_backbone(const std::string& name) const;
  bool is_frozen(const std::string& name) const { return frozen_ && in_backbone(name); }
  /// The backbone's module name (model.backbone). Empty if the backbone is everything but the head.
  const std::string& backbone() const { return backbone_; }

  /// Of one sample, or of one patch.
  const std::vector<std::int64_t>& input_shape() const { return input_shape_; }
  /// cleanfold's own kernels, as configured for this model.
  const kernels::Engine& engine() const { return engine_; }

  /// Notes for the user about what was done to the model.
  std::vector<std::string> notes;
  /// Whether a model.file changes state that is in no parameter or buffer, and so in no checkpoint.
  bool has_unsaved_state = false;

 protected:
  Model() = default;
  virtual void initialize_network(const Seeds& seeds) = 0;
  /// The last layer in the forward pass that has a weight matrix or filters; empty if unknown.
  virtual std::string last_layer() const = 0;
  /// The backbone's module name if model.backbone is not set.
  virtual std::string default_backbone() const { return ""; }
  /// The heads' module names if model.head is not set. By default, the head around last_layer().
  virtual std::vector<std::string> default_heads() const;
  /// Called last by build_model(), when the backbone and the head are known.
  virtual void settle(const ModelSpec&) {}

  std::vector<NamedTensor> parameters_;
  std::vector<NamedTensor> buffers_;
  bool has_norm_operators_ = false;  // whether it uses BatchNorm or InstanceNorm from operators/

 private:
  friend std::unique_ptr<Model> build_model(const ModelSpec& spec, c10::Device device);
  void split_backbone_and_head(const ModelSpec& spec);

  std::vector<std::int64_t> input_shape_;
  std::unique_ptr<JointHead> joint_head_;
  kernels::Engine engine_;
  std::string backbone_;
  std::vector<std::string> heads_;
  bool frozen_ = false;
  bool is_binary_ = false;
};

/// The network of `spec`, in fp32 on `device`. Its weights are not yet initialized. Throws InputError.
std::unique_ptr<Model> build_model(const ModelSpec& spec, c10::Device device);

/// For a network that returns several tensors. The layer that runs last may be an auxiliary head, which would
/// leave the real one in the backbone. So this throws InputError if the backbone matters and is not named.
void require_named_head(const settings::Settings& settings);
/// The note for a file with `count` weights in half precision.
std::string promotion_note(std::size_t count);

/// "layer1.0.conv1" for "layer1.0.conv1.weight".
std::string owner_of(const std::string& name);
/// Whether `name` is `module` or is inside it. Every name is inside the root module "".
bool lies_in_module(const std::string& name, const std::string& module);

}  // namespace cleanfold::trainers
