#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/network.hpp"

namespace cleanfold::trainers {
namespace {

class Mlp final : public Network {
 public:
  explicit Mlp(const ModelSpec& spec) : Network(spec) {
    std::int64_t in = c10::multiply_integers(spec.input_shape);
    for (const int width : spec.settings.model.hidden) {
      hidden_.push_back(linear(fmt::format("hidden.{}", hidden_.size()), std::exchange(in, width), width,
                               Activation::relu));
    }
    fc_ = linear("fc", in, spec.outputs);
  }

  at::Tensor forward(const at::Tensor& inputs) override { return head(body(inputs)); }
  std::optional<Body> body_facts() const override { return all_but_last_layer(); }
  at::Tensor head(const at::Tensor& features) override { return fc_(dropout(features)); }

  at::Tensor body(const at::Tensor& inputs) override {
    at::Tensor x = inputs.flatten(1);
    for (const Layer& layer : hidden_) x = layer(x);
    return x;
  }

 private:
  std::vector<Layer> hidden_;
  Layer fc_;
};

class Cnn final : public Network {
 public:
  explicit Cnn(const ModelSpec& spec) : Network(spec) {
    require_images(spec);
    const std::vector<int>& widths = spec.settings.model.channels;
    const auto size = c10::IntArrayRef(spec.input_shape).slice(1);
    const std::size_t most = std::bit_width(static_cast<std::uint64_t>(std::ranges::min(size)));
    if (widths.size() > most) {
      throw InputError(
          fmt::format("model.channels: {} stages pool samples of {} down to nothing; give at most {} "
                      "widths, or raise preprocess.size",
                      widths.size(), fmt::join(size, "x"), most));
    }
    std::int64_t in = spec.input_shape[0];
    for (const int width : widths) {
      const std::string name = fmt::format("stages.{}", stages_.size());
      stages_.push_back(
          {stages_.empty() ? Layer() : max_pool(2, 0),
           convolution(name + ".conv", std::exchange(in, width), width, 3, 1, ConvolutionInit::pytorch),
           batch_norm(name + ".bn", width, Activation::relu)});
    }
    fc_ = linear("fc", in, spec.outputs);
  }

  at::Tensor forward(const at::Tensor& inputs) override { return head(body(inputs)); }
  std::optional<Body> body_facts() const override { return all_but_last_layer(); }
  at::Tensor head(const at::Tensor& features) override { return fc_(dropout(features)); }

  at::Tensor body(const at::Tensor& inputs) override {
    at::Tensor x = channels_last(inputs);
    for (const Stage& stage : stages_) x = stage.bn(stage.conv(stage.pool ? stage.pool(x) : x), {});
    return global_average(engine(), x);
  }

 private:
  struct Stage {
    Layer pool, conv;
    NormLayer bn;
  };
  std::vector<Stage> stages_;
  Layer fc_;
};

// Kipf and Welling's graph convolutions: each node sums over itself and its neighbours, and each edge is
// weighted by 1 / sqrt(degree(from) * degree(to)).
class Gcn final : public Network {
 public:
  explicit Gcn(const ModelSpec& spec) : Network(spec) {
    if (!spec.settings.is_graph())
      throw InputError(R"(model.arch: "gcn" needs a graph; name its edge list in data.edges, or use "mlp")");
    std::int64_t in = c10::multiply_integers(spec.input_shape);
    for (const int width : spec.settings.model.hidden)
      add_layer(fmt::format("hidden.{}", layers_.size()), std::exchange(in, width), width);
    add_layer("fc", in, spec.outputs);
  }

  at::Tensor forward(const at::Tensor& nodes) override {
    return forward_graph(nodes, at::empty({2, 0}, nodes.options().dtype(at::kLong)));
  }

  c10::IValue run(const at::Tensor& nodes, const checkpoints::TensorMap& named_inputs) override {
    const at::Tensor edges = edges_in(named_inputs);
    return edges.defined() ? forward_graph(nodes, edges) : forward(nodes);
  }

  at::Tensor forward_graph(const at::Tensor& nodes, const at::Tensor& edges) {
    const at::Tensor from = edges[0];
    const at::Tensor to = edges[1];
    const at::Tensor scale =
        nodes.new_ones({nodes.size(0)}).index_add(0, to, nodes.new_ones({to.size(0)})).rsqrt().unsqueeze(1);
    at::Tensor x = nodes.flatten(1);
    for (const auto& [weight, bias] : layers_) {
      const at::Tensor sent = at::linear(dropout(x), weight) * scale;
      x = sent.index_add(0, to, sent.index_select(0, from)) * scale + bias;
      if (!weight.is_same(layers_.back().first)) x = x.relu_();
    }
    return x;
  }

 private:
  void add_layer(const std::string& name, std::int64_t in, std::int64_t out) {
    const Initializer glorot = Initializer::uniform(std::sqrt(6 / static_cast<double>(in + out)));
    const at::Tensor weight = add_parameter(name + ".weight", at::empty({out, in}), glorot);
    layers_.emplace_back(weight, add_parameter(name + ".bias", at::empty({out}), Initializer::constant(0)));
  }

  std::vector<std::pair<at::Tensor, at::Tensor>> layers_;
};

}  // namespace

std::unique_ptr<Model> make_gcn(const ModelSpec& spec, c10::Device) {
  return std::make_unique<Gcn>(spec);
}

std::unique_ptr<Model> make_mlp(const ModelSpec& spec, c10::Device) {
  return std::make_unique<Mlp>(spec);
}

std::unique_ptr<Model> make_cnn(const ModelSpec& spec, c10::Device) {
  return std::make_unique<Cnn>(spec);
}

}  // namespace cleanfold::trainers
