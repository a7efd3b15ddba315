#include "trainers/models/nnunet_weights.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cfloat>
#include <regex>

#include "checkpoints/provenance.hpp"
#include "trainers/models/pretrained.hpp"

namespace cleanfold::trainers {
namespace {

// How many of PREFIX0SUFFIX, PREFIX1SUFFIX and so on there are.
std::size_t count_numbered(const checkpoints::TensorMap& weights, const std::string& prefix,
                           const char* suffix) {
  std::size_t count = 0;
  while (weights.contains(fmt::format("{}{}{}", prefix, count, suffix))) ++count;
  return count;
}

// Empty for a tensor that is not needed. A name that is not known stays, so that loading refuses it.
std::string built_in_name(const std::string& name, std::size_t heads) {
  // nnU-Net lists most tensors several times. InstanceNorm cancels the bias of the convolution before it.
  static const std::regex spare(R"(decoder\.encoder\..*|.*\.all_modules\..*|.*\.conv\.bias)");
  static const std::regex head(R"(decoder\.seg_layers\.(\d{1,3})\.(.*))");
  static const std::vector<std::pair<std::regex, const char*>> renamings = {
      {std::regex(R"(^encoder\.stem\.)"), "stem."},
      {std::regex(R"(^encoder\.stages\.(\d+)\.0\.convs)"), "encoder.$1.convs"},
      {std::regex(R"(^encoder\.stages\.(\d+)\.blocks\.)"), "encoder.$1."},
      {std::regex(R"(^decoder\.stages\.)"), "decoder."},
      {std::regex(R"(^decoder\.transpconvs\.(\d+))"), "decoder.$1.up"},
      {std::regex(R"(convs\.0\.(conv|norm))"), "$011"},
      {std::regex(R"(convs\.1\.(conv|norm))"), "$012"},
      {std::regex(R"(conv([12])\.(conv|norm)\.)"), "$2$1."},
      {std::regex(R"(skip\.\d\.(conv|norm))"), "shortcut.$011"}};
  if (std::regex_match(name, spare)) return "";
  if (std::smatch parts; std::regex_match(name, parts, head)) {
    const std::size_t level = heads - 1 - std::stoul(parts[1]);
    return (level == 0 ? "fc." : fmt::format("auxiliary.{}.", level)) + parts[2].str();
  }
  std::string renamed = name;
  for (const auto& [pattern, replacement] : renamings)
    renamed = std::regex_replace(renamed, pattern, replacement);
  return renamed;
}

// As the JSON of a Scaling. nnU-Net's default is to standardise each channel of each case.
Json scaling_of(const std::vector<checkpoints::NnUNetPlans::Channel>& channels) {
  Json scaling = {{"per_sample", channels.empty()}};
  for (int number = 0; const checkpoints::NnUNetPlans::Channel& channel : channels) {
    const bool is_ct = channel.normalization == "CTNormalization";
    const bool is_rgb = channel.normalization == "RGBTo01Normalization";
    scaling["mean"].push_back(channel.mean);
    scaling["std"].push_back(is_rgb ? 255 : std::max(channel.std, 1e-8));
    scaling["clip"].push_back(is_ct ? channel.low : -FLT_MAX);
    scaling["clip"].push_back(is_ct ? channel.high : FLT_MAX);
    if (is_ct) scaling["of_foreground"] = true;
    if (!is_ct && !is_rgb && channel.normalization != "NoNormalization")
      scaling["own_channels"].push_back(number);
    ++number;
  }
  return scaling;
}

}  // namespace

std::optional<checkpoints::NnUNetPlans> nnunet_plans_of(const checkpoints::TensorFile& file) {
  const auto found = file.metadata.find(checkpoints::nnunet_key);
  if (found == file.metadata.end()) return std::nullopt;
  return parse_json(found->second, "model.pretrained").get<checkpoints::NnUNetPlans>();
}

bool convert_nnunet_weights(checkpoints::TensorFile& file) {
  checkpoints::TensorMap plain;
  for (const auto& [name, tensor] : file.tensors) plain[without_wrappers(name)] = tensor;
  const std::size_t heads = count_numbered(plain, "decoder.seg_layers.", ".weight");
  if (heads == 0 || !plain.contains("decoder.transpconvs.0.weight")) return false;
  const checkpoints::NnUNetPlans plans = nnunet_plans_of(file).value_or(checkpoints::NnUNetPlans());
  std::vector<std::int64_t> order = {0, 1, 2, 3, 4};
  for (std::int64_t axis = 0; axis < std::ssize(plans.transpose); ++axis)
    order.at(2 + plans.transpose[axis]) = 2 + axis;
  file.tensors.clear();
  for (const auto& [name, tensor] : plain) {
    if (const std::string own = built_in_name(name, heads); !own.empty())
      file.tensors[own] = tensor.dim() == 5 ? tensor.permute(order) : tensor;
  }
  file.metadata[checkpoints::scaling_key] = json_line(scaling_of(plans.channels));
  return !plans.has_regions;
}

Json unet_settings_for(const checkpoints::TensorMap& weights, std::size_t axes) {
  const bool is_residual = weights.contains("stem.conv1.weight");
  const char* const first = is_residual ? ".0.conv1.weight" : ".conv1.weight";
  const std::size_t count = count_numbered(weights, "encoder.", first);
  if (count == 0 || count_numbered(weights, "decoder.", ".up.weight") != count - 1) return Json::object();
  const auto sizes_of = [&](const at::Tensor& filters, int in_new_axis) {
    std::vector<int> sizes(axes, in_new_axis);  // 2-D filters may be inflated
    for (std::int64_t axis = 1; axis <= std::min<std::int64_t>(filters.dim() - 2, std::ssize(sizes)); ++axis)
      sizes[sizes.size() - axis] = static_cast<int>(filters.size(-axis));
    return sizes;
  };
  settings::Settings::Model model{};
  bool is_usual = true;
  for (std::size_t stage = 0; stage < count; ++stage) {
    const at::Tensor& filters = weights.at(fmt::format("encoder.{}{}", stage, first));
    if (filters.dim() < 4) return Json::object();
    model.channels.push_back(static_cast<int>(filters.size(0)));
    model.kernels.push_back(sizes_of(filters, 3));
    model.strides.push_back(
        stage == 0 ? std::vector(axes, 1)
                   : sizes_of(weights.at(fmt::format("decoder.{}.up.weight", count - 1 - stage)), 2));
    model.blocks.push_back(
        static_cast<int>(count_numbered(weights, fmt::format("encoder.{}.", stage), ".conv1.weight")));
    is_usual &= model.kernels.back() == std::vector(axes, 3) &&
                (stage == 0 || model.strides.back() == std::vector(axes, 2));
  }
  return {{"model.encoder", is_residual ? "residual" : "plain"},
          {"model.channels", model.channels},
          {"model.strides", is_usual ? Json::array() : Json(model.strides)},
          {"model.kernels", is_usual ? Json::array() : Json(model.kernels)},
          {"model.blocks", is_residual ? Json(model.blocks) : Json::array()},
          {"model.variant", weights.contains("decoder.0.up.bias") ? "nnunet" : "cleanfold"}};
}

}  // namespace cleanfold::trainers
