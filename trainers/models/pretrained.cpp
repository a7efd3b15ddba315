#include "trainers/models/pretrained.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "checkpoints/weights.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"
#include "trainers/models/adaptation.hpp"
#include "trainers/models/known_weights.hpp"
#include "trainers/models/nnunet_weights.hpp"

namespace cleanfold::trainers {
namespace {

std::string first_part(const std::string& name) {
  return name.substr(0, name.find('.'));
}

// The prefix, such as "backbone.", under which the file has most of the wanted tensors.
std::string best_prefix(const checkpoints::TensorMap& file, const checkpoints::TensorMap& wanted) {
  std::map<std::string, int> matches = {{"", 0}};
  for (const auto& entry : file) {
    const std::string& name = entry.first;
    std::size_t start = 0;
    do {
      if (wanted.contains(name.substr(start))) ++matches[name.substr(0, start)];
      start = name.find('.', start) + 1;
    } while (start != 0);
  }
  const auto best = std::ranges::max_element(matches, {}, [](const auto& entry) { return entry.second; });
  std::vector<std::string> equals;
  for (const auto& [prefix, count] : matches) {
    if (count == best->second) equals.push_back('"' + prefix + '"');
  }
  if (best->first.empty() || equals.size() == 1 || 2 * static_cast<std::size_t>(best->second) < wanted.size())
    return best->first;
  throw InputError(
      fmt::format("model.pretrained: the file has the backbone under each of {}; save the one that you mean "
                  "on its own, as "
                  "{{k: v for k, v in weights.items() if k.startswith({})}}",
                  list_some(equals), equals.back()));
}

std::string shape_of(const at::Tensor& tensor) {
  return fmt::format("{}", fmt::join(tensor.sizes(), "x"));
}

// The largest submodule for whose parameters the file has tensors of the right names, if the file has little
// else.
std::string submodule_that_fits(const Model& model, const checkpoints::TensorMap& file) {
  std::set<std::string> endings;
  for (const auto& entry : file) {
    for (std::string name = without_wrappers(entry.first); endings.insert(name).second;)
      name.erase(0, name.find('.') + 1);
  }
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;  // parameters, and those in the file
  for (const auto& [name, tensor] : model.parameters()) {
    if (!model.in_backbone(name)) continue;
    for (std::string module = owner_of(name); !module.empty(); module = owner_of(module)) {
      ++counts[module].first;
      counts[module].second += endings.count(without_wrappers(name.substr(module.size() + 1)));
    }
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second.first != entry.second.second; });
  const auto best = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  // A BatchNorm has five tensors, of which two are parameters.
  return best != counts.end() && 3 * best->second.first > file.size() ? best->first : "";
}

bool is_position_embedding(const std::string& name, const at::Tensor& values, const at::Tensor& target) {
  return (name.find("pos_emb") != std::string::npos || name.find("position_emb") != std::string::npos) &&
         values.dim() == 3 && target.dim() == 3 && values.size(0) == 1 && values.size(2) == target.size(2);
}

class WeightLoader {
 public:
  WeightLoader(Model& model, const checkpoints::TensorMap& file, bool offers_head)
      : model_(model), file_(file) {
    const std::size_t skipped = model.backbone().empty() ? 0 : model.backbone().size() + 1;
    for (const auto& [name, tensor] : model.state()) {
      if (model.in_backbone(name)) wanted_[without_wrappers(name.substr(skipped))] = tensor;
    }
    for (const auto& [name, tensor] : model.parameters()) {
      if (!model.in_backbone(name)) {
        if (offers_head && skipped == 0 && file.contains(name) && file.at(name).dim() > 0 &&
            file.at(name).size(0) == tensor.size(0)) {
          wanted_[name] = tensor;
        } else {
          fresh_.insert(owner_of(name).empty() ? name : owner_of(name));
        }
      }
      if (model.in_backbone(name) && tensor.dim() > 2 && name.ends_with("weight") &&
          !first_convolution_.defined())
        first_convolution_ = tensor;
    }
    for (const auto& [name, tensor] : file) offered_[without_wrappers(name)] = tensor;
    prefix_ = best_prefix(offered_, wanted_);
    for (const auto& [name, tensor] : wanted_) {
      const auto offered = offered_.find(prefix_ + name);
      if (tensor.is_same(first_convolution_) && offered != offered_.end() && offered->second.dim() > 2)
        offered_channels_ = offered->second.size(1);
    }
  }

  void load(const std::string& source) {
    for (const auto& [name, tensor] : wanted_) load_tensor(name, tensor);
    // Every tensor of a ResNet-18 is also in a ResNet-34, so the file's unused tensors must be checked too.
    std::set<std::string> stages;
    for (const auto& entry : wanted_) stages.insert(prefix_ + first_part(entry.first));
    std::vector<std::string> surplus;
    std::vector<std::string> left_out;
    for (const auto& [name, tensor] : offered_) {
      const bool inside =
          std::ranges::any_of(stages, [&](const std::string& stage) { return lies_in_module(name, stage); });
      (inside && !belongs_to_head(name) ? surplus : left_out).push_back(name);
    }
    refuse_mismatch(source, surplus);

    std::string summary =
        fmt::format("pretrained weights: loaded {} from {}", count_of(loaded_, "tensor"), source);
    if (!prefix_.empty()) summary += fmt::format(", under \"{}\"", prefix_);
    for (const std::string& change : adapted_) summary += "; adapted " + change;
    if (inflated_ > 0) summary += fmt::format("; inflated {} to 3-D", count_of(inflated_, "convolution"));
    if (!left_out.empty()) summary += "; left out " + list_some(left_out);
    if (!fresh_.empty()) summary += "; not pretrained: " + list_some({fresh_.begin(), fresh_.end()});
    model_.notes.push_back(summary);
  }

 private:
  bool belongs_to_head(const std::string& name) const {
    const std::string own = name.substr(prefix_.size());
    return !model_.in_backbone(model_.backbone().empty() ? own : model_.backbone() + '.' + own);
  }

  // A residual block or a UNETR has several convolutions of the input. A depthwise one also has one channel.
  bool reads_input(const at::Tensor& filters, const at::Tensor& offered) const {
    if (filters.is_same(first_convolution_)) return true;
    return offered_channels_ > 0 && filters.dim() == first_convolution_.dim() &&
           offered.dim() == filters.dim() && filters.size(1) == first_convolution_.size(1) &&
           offered.size(1) == offered_channels_;
  }

  void load_tensor(const std::string& name, const at::Tensor& target) {
    const auto entry = offered_.extract(prefix_ + name);
    if (entry.empty()) {
      // The model's own counters and constants are not weights, so the file may lack them.
      const auto is_target = [&](const NamedTensor& p) { return p.tensor.is_same(target); };
      if (std::ranges::any_of(model_.parameters(), is_target) || name.find("running_") != std::string::npos) {
        missing_.push_back(name);
      }
      return;
    }
    at::Tensor values = entry.mapped().to(target.scalar_type());
    if (values.dim() == 4 && target.dim() == 5) {
      values = inflate(values, target.size(2));
      ++inflated_;
    }
    if (reads_input(target, values) && values.dim() == target.dim() && values.size(1) != target.size(1) &&
        values.size(1) > 0) {
      adapted_.push_back(
          fmt::format("{} from {} to {}", name, values.size(1), count_of(target.size(1), "channel")));
      values = adapt_channels(values, target.size(1));
    }
    if (values.sizes() != target.sizes() && is_position_embedding(name, values, target)) {
      adapted_.push_back(
          fmt::format("{} from {} to {}", name, values.size(1), count_of(target.size(1), "position")));
      values = resample_positions(values, target.size(1), c10::IntArrayRef(model_.input_shape()).slice(1))
                   .value_or(values);
    }
    if (values.sizes() != target.sizes()) {
      misshapen_.push_back(fmt::format("{} ({} in the file, {} in the model)", name, shape_of(entry.mapped()),
                                       shape_of(target)));
    } else if (!values.isfinite().all().item<bool>()) {
      not_finite_.push_back(name);
    } else {
      const at::NoGradGuard no_grad;
      target.copy_(values);
      ++loaded_;
    }
  }

  void refuse_mismatch(const std::string& source, const std::vector<std::string>& surplus) const {
    if (!not_finite_.empty()) {
      throw InputError(
          fmt::format("model.pretrained: {} has NaN or infinity in {}; use weights saved before that "
                      "training failed",
                      source, list_some(not_finite_, 3)));
    }
    std::vector<std::string> reasons;
    const auto add = [&](const char* what, const std::vector<std::string>& names) {
      if (!names.empty()) reasons.push_back(fmt::format("{} {}", what, list_some(names, 3)));
    };
    add("it lacks", missing_);
    add("shapes differ for", misshapen_);
    add("the model has no place for", surplus);
    if (wanted_.empty()) reasons.emplace_back("the model has no backbone");
    if (reasons.empty()) return;
    throw WeightsMismatch(
        fmt::format("model.pretrained: {} does not match the model: {}", source, fmt::join(reasons, "; ")),
        remedy());
  }

  std::string remedy() const {
    const std::string submodule = missing_.empty() ? "" : submodule_that_fits(model_, file_);
    if (!submodule.empty() && submodule != model_.backbone())
      return fmt::format(R"(model.backbone = "{}")", submodule);
    std::vector<std::string> lines;
    const Json unet = unet_settings_for(file_, model_.input_shape().size() - 1);
    for (const auto& [key, value] : unet.items()) lines.push_back(key + " = " + settings::toml_value(value));
    return lines.empty() ? settings_for_weights(file_)
                         : fmt::format(R"(model.arch = "unet" with {})", fmt::join(lines, ", "));
  }

  Model& model_;
  const checkpoints::TensorMap& file_;
  checkpoints::TensorMap wanted_;
  checkpoints::TensorMap offered_;
  std::string prefix_;
  at::Tensor first_convolution_;
  std::int64_t offered_channels_ = 0;  // of the input that the weights were trained on
  std::size_t loaded_ = 0;
  std::size_t inflated_ = 0;
  std::set<std::string> fresh_;
  std::vector<std::string> adapted_, missing_, misshapen_, not_finite_;
};

}  // namespace

std::string without_wrappers(const std::string& name) {
  std::vector<std::string> parts = split(name, '.');
  std::erase_if(parts, [](const std::string& part) { return part == "module" || part == "_orig_mod"; });
  return fmt::format("{}", fmt::join(parts, "."));
}

PretrainedFile read_pretrained(const fs::path& file, const settings::Settings& settings) {
  PretrainedFile weights{checkpoints::read_weights(file)};
  if (settings::architecture_of(settings).has_encoder) weights.offers_head = convert_nnunet_weights(weights);
  return weights;
}

void load_pretrained(Model& model, const PretrainedFile& file, const std::string& source) {
  WeightLoader(model, file.tensors, file.offers_head).load(source);
}

}  // namespace cleanfold::trainers
