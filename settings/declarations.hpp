#pragma once

#include "settings/field.hpp"

/// The declarations of all settings, and the constants that several sections share.
namespace cleanfold::settings::declared {

std::vector<Declaration> data_settings();
std::vector<Declaration> augment_settings();
std::vector<Declaration> training_settings();
std::vector<Declaration> predict_settings();
std::vector<Declaration> numeric_settings();
std::vector<Declaration> result_settings();
std::vector<Declaration> run_settings();
std::vector<Declaration> slurm_settings();

/// `words`, and then every metric that a setting can name.
std::vector<std::string> metrics_and(std::vector<std::string> words);

inline const Json unset;
inline const Json empty_list = Json::array();

inline constexpr Range above_zero{.low = 0, .open_low = true};
inline constexpr Range from_zero{.low = 0};
inline constexpr Range from_one{.low = 1};
inline constexpr Range from_zero_below_one{.low = 0, .high = 1, .open_high = true};
inline constexpr Range between_zero_and_one{.low = 0, .high = 1, .open_low = true, .open_high = true};
inline constexpr Range float_scale{.low = 1e-30, .high = 3e38};

using S = const Settings&;
inline const Condition segmenting{R"(with data.task = "segmentation")",
                                  [](S s) { return s.data.task->has_masks; }};

}  // namespace cleanfold::settings::declared
