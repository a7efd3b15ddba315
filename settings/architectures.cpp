#include "settings/architectures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/problems.hpp"
#include "settings/unet_stages.hpp"

namespace cleanfold::settings {
namespace {

using ModelSettings = const Settings::Model&;

std::string hidden_layers(ModelSettings model) {
  return model.hidden.empty() ? "no hidden layer"
                              : fmt::format("hidden widths {}", fmt::join(model.hidden, ", "));
}

std::string stages(ModelSettings model) {
  return fmt::format("stages of {} channels", fmt::join(model.channels, ", "));
}

std::string resnet_in_words(const std::string& name) {
  return "a ResNet-" + name.substr(name.find_first_of("0123456789"));
}

Architecture resnet(const char* name, std::array<int, 4> blocks, bool has_bottlenecks) {
  return {.name = name,
          .describe = [](ModelSettings model) { return resnet_in_words(model.arch); },
          .is_convolutional = true,
          .has_batch_norm = true,
          .blocks = blocks,
          .has_bottlenecks = has_bottlenecks};
}

std::string describe_unet(ModelSettings model) {
  if (find_architecture(model.encoder) != nullptr)
    return fmt::format("a U-Net with {} encoder", resnet_in_words(model.encoder));
  std::vector<std::string> details;
  const auto add = [&](const char* name, const std::vector<std::vector<int>>& sizes) {
    std::vector<std::string> texts;
    for (const std::vector<int>& size : sizes) texts.push_back(fmt::format("{}", fmt::join(size, "×")));
    if (!texts.empty()) details.push_back(fmt::format("{} {}", name, fmt::join(texts, ", ")));
  };
  add("strides", model.strides);
  add("kernels", model.kernels);
  if (model.has_residual_encoder()) {
    std::vector<int> blocks;
    for (const UNetStage& stage : unet_stages(model, 0)) blocks.push_back(stage.blocks);
    details.push_back(fmt::format("a residual encoder of {} blocks", fmt::join(blocks, ", ")));
  }
  if (model.is_nnunets()) details.emplace_back("nnU-Net's layers");
  return fmt::format("a U-Net with {}{}", stages(model),
                     details.empty() ? "" : fmt::format(" ({})", fmt::join(details, "; ")));
}

std::string describe_file(ModelSettings model) {
  return "that of " + model.file.filename().string();
}

std::string describe_library_network(ModelSettings model) {
  const std::size_t colon = model.arch.find(':');
  const std::filesystem::path name = model.arch.substr(colon + 1);
  return fmt::format("{} from {}", (name.is_absolute() ? name.filename() : name).string(),
                     model.arch.substr(0, colon));
}

const Architecture& architecture_of_file(const std::filesystem::path& file) {
  static const Architecture function{.name = "Python function",
                                     .describe = describe_file,
                                     .built_in = false,
                                     .extension = ".pt2",
                                     .needs_export = true};
  static const Architecture exported{.name = "torch.export",
                                     .describe = describe_file,
                                     .built_in = false,
                                     .extension = ".pt2",
                                     .brings_weights = true};
  static const Architecture plugin{
      .name = "plug-in", .describe = describe_file, .built_in = false, .extension = ".so", .is_opaque = true};
  static const Architecture torchscript{.name = "TorchScript",
                                        .describe = describe_file,
                                        .built_in = false,
                                        .extension = ".pt",
                                        .brings_weights = true,
                                        .is_opaque = true};
  if (python_function(file)) return function;
  if (file.extension() == exported.extension) return exported;
  return file.extension() == plugin.extension ? plugin : torchscript;
}

}  // namespace

const std::vector<Architecture>& built_in_architectures() {
  static const std::vector<Architecture> table = {
      {.name = "mlp",
       .describe = [](ModelSettings model) { return "a multilayer perceptron with " + hidden_layers(model); },
       .has_hidden = true},
      {.name = "cnn",
       .describe = [](ModelSettings model) { return "a convolutional network with " + stages(model); },
       .is_convolutional = true,
       .has_batch_norm = true,
       .has_stages = true},
      resnet("resnet18", {2, 2, 2, 2}, /*has_bottlenecks=*/false),
      resnet("resnet34", {3, 4, 6, 3}, /*has_bottlenecks=*/false),
      resnet("resnet50", {3, 4, 6, 3}, /*has_bottlenecks=*/true),
      {.name = "unet",
       .describe = describe_unet,
       .is_convolutional = true,
       .gives_masks = true,
       .has_stages = true,
       .has_encoder = true},
      {.name = "gcn",
       .describe =
           [](ModelSettings model) { return "a graph convolutional network with " + hidden_layers(model); },
       .has_hidden = true}};
  return table;
}

const Architecture* find_architecture(std::string_view name) {
  const auto found = std::ranges::find(built_in_architectures(), name, &Architecture::name);
  return found == built_in_architectures().end() ? nullptr : &*found;
}

const Architecture& architecture_of(const Settings& settings) {
  static const Architecture undecided{.name = "auto"};
  static const Architecture from_library{.name = "library",
                                         .describe = describe_library_network,
                                         .built_in = false,
                                         .extension = ".pt2",
                                         .needs_export = true};
  const Settings::Model& model = settings.model;
  if (!model.file.empty()) return architecture_of_file(model.file);
  if (model.arch.find(':') != std::string::npos) return from_library;
  if (model.arch == undecided.name) return undecided;
  if (const Architecture* found = find_architecture(model.arch)) return *found;
  throw InputError(
      fmt::format(R"(model.arch: this cleanfold has no network "{}"; use a newer one)", model.arch));
}

std::string network_name(const Settings& settings) {
  return settings.model.file.empty() ? settings.model.arch : settings.model.file.filename().string();
}

std::string network_key(const Settings& settings) {
  return settings.model.file.empty() ? "model.arch" : "model.file";
}

std::vector<std::int64_t> network_input_shape(const Settings& settings, std::vector<std::int64_t> shape) {
  if (settings.data.task->has_masks) {
    shape.resize(1);
    shape.insert(shape.end(), settings.train.patch.begin(), settings.train.patch.end());
  }
  return shape;
}

std::optional<PythonFunction> python_function(const std::filesystem::path& model_file) {
  if (model_file.extension() == ".py") return PythonFunction{model_file, "build"};
  const std::string name = model_file.filename().string();
  const std::size_t end = name.rfind(".py:");
  if (end == std::string::npos) return std::nullopt;
  return PythonFunction{model_file.parent_path() / name.substr(0, end + 3), name.substr(end + 4)};
}

const Architecture& backbone_of(const Settings& settings) {
  const Architecture& whole = architecture_of(settings);
  const Architecture* encoder = whole.has_encoder ? find_architecture(settings.model.encoder) : nullptr;
  return encoder != nullptr ? *encoder : whole;
}

}  // namespace cleanfold::settings
