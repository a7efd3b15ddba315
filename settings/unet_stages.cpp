#include "settings/unet_stages.hpp"

#include <algorithm>
#include <array>

namespace cleanfold::settings {

std::vector<UNetStage> unet_stages(const Settings::Model& model, std::size_t axes) {
  constexpr std::array usual_blocks = {1, 3, 4, 6};
  std::vector<UNetStage> stages;
  for (std::size_t stage = 0; stage < model.channels.size(); ++stage) {
    const auto given_or = [&](const std::vector<std::vector<int>>& given, std::int64_t usual) {
      return given.empty() ? std::vector(axes, usual)
                           : std::vector<std::int64_t>(given.at(stage).begin(), given.at(stage).end());
    };
    const int blocks = model.blocks.empty() ? usual_blocks[std::min(stage, usual_blocks.size() - 1)]
                                            : model.blocks.at(stage);
    stages.push_back({model.channels[stage], given_or(model.kernels, 3),
                      given_or(model.strides, stage == 0 ? 1 : 2),
                      model.has_residual_encoder() ? blocks : 0});
  }
  return stages;
}

}  // namespace cleanfold::settings
