#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include <set>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/reinitialize.hpp"
#include "trainers/operators/binding.hpp"
#include "trainers/pt2/freezing.hpp"
#include "trainers/pt2/package.hpp"
#include "trainers/pt2/rewrites.hpp"

namespace cleanfold::trainers {
namespace {

// A network from torch.export, whose graphs are interpreted.
class Exported final : public Model {
 public:
  Exported(pt2::Package package, const ModelSpec& spec)
      : package_(std::move(package)), evaluation_(&package_.modes.at("evaluation")) {
    std::size_t half = 0;
    for (const auto& [name, tensor, is_parameter] : package_.state) {
      (is_parameter ? parameters_ : buffers_).push_back({name, tensor});
      half += is_parameter && tensor.element_size() == 2 ? 1 : 0;
    }
    if (half > 0) notes.push_back(promotion_note(half));
    if (package_.initialization && !package_.initialization->kept.empty() &&
        !spec.settings.model.reinitialize.all) {
      notes.push_back(fmt::format(
          "{} took {} from a file or from NumPy, so every fold starts from the same values of {}",
          settings::network_name(spec.settings), count_of(package_.initialization->kept.size(), "parameter"),
          list_some(package_.initialization->kept, 3)));
    }
    initializers_ = plan_reinitialization(*this, spec.settings.model.reinitialize, package_.modules);
    if (!spec.settings.model.file.empty()) {
      notes.emplace_back(evaluation_->loss ? "the loss is the model's own loss()"
                                           : "the loss is cleanfold's, as the network has no loss()");
    }
    if (!package_.is_checked)
      notes.emplace_back(
          "torch.export.save wrote model.file, so it was not compared with the original network");
    if (!package_.heads && returns_several()) require_named_head(spec.settings);
    has_norm_operators_ = std::ranges::any_of(evaluation_->forward->graph.nodes, [](const pt2::Node& node) {
      return node.op == "aten::batch_norm" || node.op == "aten::instance_norm";
    });
  }

  c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap& named_inputs) override {
    std::vector given{inputs};
    if (mode().forward->given_count() == 2 && !given.emplace_back(edges_in(named_inputs)).defined())
      throw InputError("its forward() takes edges too, and the data has none; set data.edges");
    const std::vector<at::Tensor> outputs = mode().forward->run(given, context_for(inputs));
    if (outputs.size() == 1) return outputs.front();
    if (mode().output_names.size() != outputs.size())
      return c10::ivalue::Tuple::create(std::vector<c10::IValue>(outputs.begin(), outputs.end()));
    c10::Dict<std::string, at::Tensor> named;
    for (std::size_t i = 0; i < outputs.size(); ++i) named.insert(mode().output_names[i], outputs[i]);
    return named;
  }

  bool has_own_loss() const override { return evaluation_->loss != nullptr; }

  std::optional<at::Tensor> own_loss(const c10::IValue& returned, const at::Tensor& targets) override {
    if (!mode().loss) return std::nullopt;
    std::vector<at::Tensor> given;
    map_tensors(returned, [&](const at::Tensor& tensor) { return given.emplace_back(tensor); });
    given.push_back(targets);
    return mode().loss->run(given, context_for(given.front())).front();
  }

  bool loss_expects_logits() const override {
    if (!training_mode_->loss) return true;
    std::set<std::string> operators;
    for (const pt2::Node& node : training_mode_->loss->graph.nodes)
      operators.insert(node.op.substr(node.op.rfind(':') + 1));
    return expects_logits(operators);
  }

  std::optional<Body> body_facts() const override {
    if (!cuts_) return std::nullopt;
    const pt2::Program& program = *evaluation_->forward;
    Body facts{.features = program.graph.values[cuts_->front().features].sample_size};
    for (const auto* input : program.state_read_before(cuts_->front().node))
      facts.state[input->name] = input->tensor;
    return facts;
  }

  at::Tensor body(const at::Tensor& inputs) override {
    return cuts_ ? evaluation_->forward->run_to(cuts_->front(), inputs, context_for(inputs)) : inputs;
  }

  at::Tensor head(const at::Tensor& features) override {
    if (!cuts_) return Model::head(features);
    return mode().forward->run_from(cuts_->at(is_training_ ? 1 : 0), features, context_for(features)).front();
  }

  void set_training(bool training) override { is_training_ = training; }

  void initialize_network(const Seeds& seeds) override {
    if (package_.initialization) {
      const at::NoGradGuard no_grad;
      pt2::Context on_cpu{.seeds = &seeds};
      const pt2::Stack values = package_.initialization->graph.call({}, on_cpu);
      const checkpoints::TensorMap tensors = state();
      for (std::size_t i = 0; i < values.size(); ++i)
        tensors.at(package_.initialization->drawn[i]).copy_(values[i].toTensor());
    }
    for (const auto& [target, initializer] : initializers_) initializer.fill(target, seeds);
  }

  std::string running_module() const override { return context_.module != nullptr ? *context_.module : ""; }

 private:
  const pt2::Package::Mode& mode() const { return is_training_ ? *training_mode_ : *evaluation_; }

  pt2::Context& context_for(const at::Tensor& inputs) {
    return context_ = {inputs.device(), inputs.scalar_type() == at::kDouble ? at::kDouble : at::kFloat,
                       engine()};
  }

  bool returns_several() const {
    return std::ranges::any_of(
               package_.modes,
               [](const auto& entry) { return entry.second.forward->graph.outputs.size() > 1; }) &&
           package_.backbone.empty();
  }

  void use_channels_last() {
    const auto depends = [](const auto& program) { return pt2::depends_on_strides(program->graph); };
    if (std::ranges::any_of(package_.programs, depends)) return;
    std::set<std::string> filters;
    for (const auto& program : package_.programs) {
      const std::vector<int>& inputs = program->graph.inputs;
      for (const pt2::Node& node : program->graph.nodes) {
        if (node.op != "aten::conv2d" && node.op != "aten::conv3d") continue;
        const auto weight = std::ranges::find(inputs, node.arguments[1].value);
        if (weight != inputs.end()) filters.insert(program->inputs[weight - inputs.begin()].name);
      }
      pt2::use_own_kernels(program->graph);
    }
    for (const auto& [name, tensor] : parameters_) {
      if (filters.contains(name)) tensor.set_data(dense(tensor.detach()));
    }
  }

  std::string last_layer() const override {
    std::string weight;
    for (const auto* input :
         evaluation_->forward->state_read_before(evaluation_->forward->graph.nodes.size())) {
      if (input->tensor.dim() >= 2 && input->tensor.requires_grad()) weight = input->name;
    }
    return owner_of(weight).empty() ? weight : owner_of(weight);
  }

  std::string default_backbone() const override { return package_.backbone; }
  std::vector<std::string> default_heads() const override {
    return package_.heads ? *package_.heads : Model::default_heads();
  }

  bool is_exported_split() const {
    const std::vector<std::string> heads = default_heads();
    const auto agrees = [&](const NamedTensor& parameter) {
      const auto holds = [&](const std::string& module) { return lies_in_module(parameter.name, module); };
      const bool was_frozen = holds(package_.backbone) && std::ranges::none_of(heads, holds);
      return was_frozen == is_frozen(parameter.name);
    };
    return std::ranges::all_of(parameters_, agrees);
  }

  // A layer around a head stays in training mode, as it may hold the head's dropout.
  bool is_frozen_layer(const std::string& layer) const {
    return is_frozen(layer) && std::ranges::all_of(parameters_, [&](const NamedTensor& parameter) {
             return !lies_in_module(parameter.name, layer) || is_frozen(parameter.name);
           });
  }

  // The exporter traced one choice of the backbone and the head. The settings may make another.
  const pt2::Package::Mode& frozen_mode(const ModelSpec& spec) {
    const auto traced = package_.modes.find("frozen");
    if (traced != package_.modes.end() && is_exported_split()) return traced->second;
    const pt2::Package::Mode& training = mode_named("training");
    const pt2::IsFrozen frozen = [&](const std::string& layer) { return is_frozen_layer(layer); };
    if (training.forward == evaluation_->forward) return training;
    if (traced != package_.modes.end() &&
        pt2::freezes_these_layers(*traced->second.forward, *training.forward, *evaluation_->forward, frozen))
      return traced->second;
    const auto obstacle = pt2::freeze_layers(*training.forward, *evaluation_->forward, frozen);
    if (!obstacle) return training;
    throw InputError(fmt::format(
        R"(model.freeze: the layer "{}" of {} runs other code in training, and was not exported for this choice )"
        R"(of what is frozen. Export it with cleanfold.export(model, example, path, backbone="{}", head="{}"))",
        *obstacle, settings::network_name(spec.settings), backbone(), spec.settings.model.head));
  }

  const pt2::Package::Mode& mode_named(const std::string& name) const {
    if (package_.modes.contains(name)) return package_.modes.at(name);
    throw InputError("model.file: another run exported it for a frozen backbone; name the network itself");
  }

  // The default backbone is a guess, and the wrong one would go unnoticed.
  void check_what_is_frozen(const settings::Settings::Model& model) const {
    if (std::ranges::none_of(parameters_,
                             [&](const NamedTensor& parameter) { return is_frozen(parameter.name); })) {
      throw InputError(
          "model.freeze: the whole network counts as its head, so nothing would be frozen; name its last "
          "layer in model.head");
    }
    const auto& initialization = package_.initialization;
    if (!initialization || initialization->kept.empty() || !model.backbone.empty() ||
        !model.pretrained.empty())
      return;
    std::vector<std::string> random;
    std::ranges::copy_if(initialization->drawn, std::back_inserter(random), [&](const std::string& name) {
      return is_frozen(name) && std::ranges::count(parameters_, name, &NamedTensor::name) > 0;
    });
    if (random.empty()) return;
    throw InputError(
        fmt::format("model.freeze: beside the trained weights, it would freeze {} at random values; name the "
                    "trained part in model.backbone",
                    list_some(random, 3)));
  }

  void settle(const ModelSpec& spec) override {
    const settings::Settings::Model& model = spec.settings.model;
    if (model.freeze) check_what_is_frozen(model);
    training_mode_ = model.freeze ? &frozen_mode(spec) : &mode_named("training");
    if (parameters_.front().tensor.is_cuda() || spec.settings.cpu.kernels == "auto") use_channels_last();
    const auto is_plain = [](const pt2::Program& program) {
      return program.given_count() == 1 && program.graph.outputs.size() == 1;
    };
    if (!model.freeze || !is_plain(*evaluation_->forward) || !is_plain(*training_mode_->forward)) return;
    cuts_ = pt2::find_frozen_body(*evaluation_->forward, *training_mode_->forward,
                                  [&](const std::string& name) { return is_frozen(name); });
  }

  pt2::Package package_;
  const pt2::Package::Mode* evaluation_;
  const pt2::Package::Mode* training_mode_ = nullptr;
  bool is_training_ = true;
  std::optional<std::array<pt2::Program::Cut, 2>> cuts_;  // in evaluation and in training
  std::vector<std::pair<NamedTensor, Initializer>> initializers_;
  pt2::Context context_;
};

}  // namespace

std::unique_ptr<Model> load_exported(const ModelSpec& spec, c10::Device) {
  try {
    return std::make_unique<Exported>(pt2::Package::read(spec.file), spec);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", where_of(spec), error.what()));
  }
}

}  // namespace cleanfold::trainers
