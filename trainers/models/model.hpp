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
#include "trainers/models/output.hpp"

namespace cleanfold {

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// What a network is built from.
struct ModelSpec {
  Settings settings;
  std::vector<std::int64_t> input_shape;  // of one sample, or of one patch
  int outputs = 0;
};

/// For samples of `shape`, of which segmentation takes a train.patch at a time.
ModelSpec model_spec(const Settings& settings, std::vector<std::int64_t> shape, std::size_t outputs);

/// The named input of a graph: [2, edges], with each edge in both directions. The batch is then all nodes.
inline constexpr const char* edges_input = "edges";
/// Undefined if there are none.
inline at::Tensor edges_in(const TensorMap& named_inputs) {
  const auto found = named_inputs.find(edges_input);
  return found == named_inputs.end() ? at::Tensor() : found->second;
}

/// A network. All of its state is in its parameters and buffers.
class Model {
 public:
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// From [batch, ...] to logits [batch, classes, ...], alone or as the first of several tensors. A model
  /// takes those of the `named_inputs` that it has a use for.
  virtual c10::IValue run(const at::Tensor& inputs, const TensorMap& named_inputs) = 0;
  /// Picks what is scored from what run() returned.
  Output output_of(c10::IValue returned) const;
  /// run() is head() of body(). A body that gives [batch, features] holds every layer but the last and
  /// draws no random numbers; a network that is not divided is all head.
  virtual bool has_body() const { return false; }
  virtual at::Tensor body(const at::Tensor& inputs) { return inputs; }
  virtual at::Tensor head(const at::Tensor& features) { return first_tensor(run(features, {})); }
  /// The scalar mean of the model's own loss, if it has one.
  virtual std::optional<at::Tensor> own_loss(const c10::IValue&, const at::Tensor&) { return std::nullopt; }
  /// Whether the loss, the model's own or cleanfold's, applies a softmax to the outputs.
  virtual bool loss_expects_logits() const { return true; }
  /// A frozen backbone stays in evaluation mode.
  virtual void set_training(bool training) = 0;
  /// Gives the weights that a fold starts from, before pretrained ones are loaded. A tensor's values
  /// depend on the seeds and its name alone.
  virtual void initialize(const Seeds& seeds) = 0;
  /// Why a recording of one pass might not stand for the next, if there is such a reason.
  virtual std::optional<std::string> graph_obstacle() const { return std::nullopt; }
  /// The submodule that is running on this thread, if the model can tell.
  virtual std::string running_module() const { return ""; }

  const std::vector<NamedTensor>& parameters() const { return parameters_; }
  const std::vector<NamedTensor>& buffers() const { return buffers_; }
  /// The live tensors, not copies.
  TensorMap state() const;
  void load_state(const TensorMap& state);
  /// Floating-point tensors become `type`.
  void move_to(c10::Device device, c10::ScalarType type);

  /// For the name of a tensor or of a submodule. The head is never part of the backbone.
  bool in_backbone(const std::string& name) const;
  bool is_frozen(const std::string& name) const { return frozen_ && in_backbone(name); }
  /// model.backbone; empty if it is all but the head.
  const std::string& backbone() const { return backbone_; }

  /// The kernels of cleanfold's own that compute for it.
  const kernels::Engine& engine() const { return engine_; }

  /// What was done to the model that its user should know of.
  std::vector<std::string> notes;
  /// Whether a model.file changes something that is in no parameter or buffer, and so in no checkpoint.
  bool has_unsaved_state = false;

 protected:
  Model() = default;
  /// The last layer with a matrix or filters that the forward pass runs; empty if that is not known.
  virtual std::string last_layer() const = 0;
  /// Where model.backbone is not set.
  virtual std::string default_backbone() const { return ""; }

  std::vector<NamedTensor> parameters_;
  std::vector<NamedTensor> buffers_;
  bool has_norm_operators_ = false;  // those of operators/

 private:
  friend std::unique_ptr<Model> build_model(const ModelSpec& spec, c10::Device device);
  void divide(const ModelSpec& spec);

  kernels::Engine engine_;
  std::string backbone_;
  std::string head_;
  bool frozen_ = false;
  bool tells_two_classes_ = false;
};

/// The network of `spec`, in fp32 on `device`. Its weights are not yet initialized. Throws InputError.
std::unique_ptr<Model> build_model(const ModelSpec& spec, c10::Device device);

/// "layer1.0.conv1" for "layer1.0.conv1.weight".
std::string owner_of(const std::string& name);
/// Whether `name` is `module` or lies in it. Everything lies in "".
bool lies_in(const std::string& name, const std::string& module);

}  // namespace cleanfold
