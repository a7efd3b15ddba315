// A plug-in with a network and a loss of its own: a small residual MLP, trained with the focal loss.

#include <cleanfold/plugin.hpp>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>

namespace {

class Net : public torch::nn::Module {
 public:
  explicit Net(const cleanfold::plugin::Shape& shape)
      : embed_(register_module("embed", torch::nn::Linear(c10::multiply_integers(shape.input), 32))),
        mix_(register_module("mix", torch::nn::Linear(32, 32))),
        dropout_(register_module("dropout", torch::nn::Dropout(0.1))),
        head_(register_module("head", torch::nn::Linear(32, shape.outputs))) {}

  at::Tensor forward(const at::Tensor& inputs) {
    const at::Tensor x = embed_(inputs.flatten(1)).relu();
    return head_(dropout_(x + mix_(x).relu()));
  }

  static at::Tensor loss(const at::Tensor& logits, const at::Tensor& target) {
    const at::Tensor log_probability = logits.log_softmax(1).gather(1, target.unsqueeze(1));
    return -((1 - log_probability.exp()).square() * log_probability).mean();
  }

 private:
  torch::nn::Linear embed_, mix_;
  torch::nn::Dropout dropout_;
  torch::nn::Linear head_;
};

}  // namespace

CLEANFOLD_PLUGIN(Net)
