#include "trainers/models/factories.hpp"

#include <fmt/format.h>

#include <map>

#include "base/problems.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::trainers {

std::unique_ptr<Model> make_model(const ModelSpec& spec, c10::Device device) {
  static const std::map<std::string, decltype(&make_mlp)> factories = {{"mlp", make_mlp},
                                                                       {"cnn", make_cnn},
                                                                       {"resnet18", make_resnet},
                                                                       {"resnet34", make_resnet},
                                                                       {"resnet50", make_resnet},
                                                                       {"unet", make_unet},
                                                                       {"gcn", make_gcn},
                                                                       {"plug-in", load_plugin},
                                                                       {"TorchScript", load_scripted},
                                                                       {"torch.export", load_exported},
                                                                       {"library", load_exported},
                                                                       {"Python function", load_exported}};
  const settings::Architecture& architecture = settings::architecture_of(spec.settings);
  if (architecture.built_in && architecture.gives_masks != spec.settings.data.task->has_masks) {
    throw InputError(
        architecture.gives_masks
            ? fmt::format(R"(model.arch: "{}" is for data.task = "segmentation"; use "cnn" or a ResNet)",
                          architecture.name)
            : fmt::format(
                  R"(model.arch: "{}" gives one class for a whole sample; use "unet" for segmentation, )"
                  "with a ResNet as its model.encoder if you like",
                  architecture.name));
  }
  return factories.at(architecture.name)(spec, device);
}

}  // namespace cleanfold::trainers
