#pragma once

#include <optional>

#include "checkpoints/pickle.hpp"
#include "records/fields.hpp"

namespace cleanfold::checkpoints {

/// The key in a TensorFile's metadata under which read_weights() gives the NnUNetPlans, as JSON.
inline constexpr const char* nnunet_key = "nnunet.plans";

/// What a checkpoint of nnU-Net v2 says about its training, beside its weights.
struct NnUNetPlans {
  struct Channel {
    std::string normalization;                    // the name of nnU-Net's class
    double mean = 0, std = 1, low = 0, high = 0;  // of the foreground
    CLEANFOLD_JSON_FIELDS(Channel, normalization, mean, std, low, high)
  };

  std::string dataset;
  std::vector<int> transpose;   // for each of the network's z, y and x, the file's axis
  std::vector<double> spacing;  // in the network's order
  std::vector<Channel> channels;
  bool has_regions = false;  // so its outputs go through a sigmoid each
  bool was_mirrored = true;  // along every axis
  bool masks_zeros = false;  // its z-scores leave out the zeros around a scan
  CLEANFOLD_JSON_FIELDS(NnUNetPlans, dataset, transpose, spacing, channels, has_regions, was_mirrored,
                        masks_zeros)
};

/// Empty unless the pickle is such a checkpoint, with plans in their usual form.
std::optional<NnUNetPlans> nnunet_plans_in(const Pickle& pickle);

}  // namespace cleanfold::checkpoints
