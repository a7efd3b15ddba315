#include "checkpoints/nnunet_plans.hpp"

#include <algorithm>
#include <bit>

namespace cleanfold::checkpoints {
namespace {

// A pickle may have cycles, so the depth and the number of values are bounded. Anything but plain data is
// null.
Json plain_data(const Pickle& pickle, const Pickle::Node& node, int depth, int& budget) {
  using Kind = Pickle::Kind;
  if (depth == 0 || --budget < 0) return nullptr;
  if (node.kind == Kind::integer) return node.number;
  if (node.kind == Kind::real) return std::bit_cast<double>(node.number);
  if (node.kind == Kind::text) return node.text.substr(0, 256);
  Json value;
  for (std::size_t i = 0; node.kind == Kind::sequence && i < node.items.size() && budget > 0; ++i)
    value.push_back(plain_data(pickle, pickle[node.items[i]], depth - 1, budget));
  for (std::size_t i = 0; i + 1 < node.entries.size() && budget > 0; i += 2) {
    if (node.kind != Kind::sequence)
      value[pickle[node.entries[i]].text.substr(0, 256)] =
          plain_data(pickle, pickle[node.entries[i + 1]], depth - 1, budget);
  }
  return value;
}

Json entry_of(const Pickle& pickle, std::string_view key) {
  const std::vector<Pickle::Id>& entries = pickle.root().entries;
  int budget = 20'000;
  for (std::size_t i = 0; i + 1 < entries.size(); i += 2) {
    if (pickle[entries[i]].text == key) return plain_data(pickle, pickle[entries[i + 1]], 8, budget);
  }
  return nullptr;
}

Json configuration_in(const Json& arguments) {
  const Json& all = arguments.at("plans").at("configurations");
  Json configuration = all.at(arguments.at("configuration").get<std::string>());
  for (std::size_t round = 0; round < all.size() && configuration.contains("inherits_from"); ++round) {
    Json parent = all.at(configuration.at("inherits_from").get<std::string>());
    configuration.erase("inherits_from");
    parent.update(configuration);
    configuration = parent;
  }
  return configuration;
}

}  // namespace

std::optional<NnUNetPlans> nnunet_plans_in(const Pickle& pickle) try {
  const Json arguments = entry_of(pickle, "init_args");
  const Json& plans = arguments.at("plans");
  const Json configuration = configuration_in(arguments);
  NnUNetPlans found{.dataset = plans.value("dataset_name", ""),
                    .transpose = plans.value("transpose_forward", std::vector{0, 1, 2}),
                    .spacing = configuration.value("spacing", std::vector<double>())};
  if (!std::ranges::is_permutation(found.transpose, std::array{0, 1, 2})) return std::nullopt;
  for (const std::string scheme : configuration.value("normalization_schemes", Json::array())) {
    const std::string number = std::to_string(found.channels.size());
    NnUNetPlans::Channel& channel = found.channels.emplace_back(scheme);
    if (scheme != "CTNormalization") continue;
    const Json& values = plans.at("foreground_intensity_properties_per_channel").at(number);
    channel = {scheme, values.at("mean"), values.at("std"), values.at("percentile_00_5"),
               values.at("percentile_99_5")};
  }
  for (const Json& label : arguments.value("dataset_json", Json::object()).value("labels", Json::object()))
    found.has_regions |= label.size() > 1;
  for (const Json& masks : configuration.value("use_mask_for_norm", Json::array()))
    found.masks_zeros |= masks == 1;
  found.was_mirrored = entry_of(pickle, "inference_allowed_mirroring_axes").size() >= found.spacing.size();
  return found;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace cleanfold::checkpoints
