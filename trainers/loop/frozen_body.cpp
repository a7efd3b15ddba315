#include "trainers/loop/frozen_body.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <numeric>

#include "base/arithmetic.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/feed/augment.hpp"
#include "trainers/feed/shared_work.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t most_feature_bytes = std::size_t{1} << 30;
constexpr std::size_t most_pieces = 256;
constexpr std::size_t batches_between_samples = 16;  // for the LayerTable, as in evaluation
constexpr const char* layers_key = "cleanfold.layers";

bool has_constant_features(const Fold& fold) {
  const settings::Settings& settings = fold.settings;
  const std::optional<Model::Body> body = fold.model->body_facts();
  if (!settings.model.freeze || !settings.model.reuse_features || !body ||
      !fold.sampler->reads_each_sample() || augments(settings.augment)) {
    return false;
  }
  return std::ranges::all_of(body->state,
                             [&](const auto& entry) { return fold.model->is_frozen(entry.first); });
}

LayerTable layers_in(const checkpoints::TensorFile& features) {
  return parse_json(features.metadata.at(layers_key), "the features");
}

checkpoints::TensorFile join(const std::vector<checkpoints::TensorFile>& pieces) {
  std::vector<at::Tensor> features;
  LayerTable layers;
  for (const checkpoints::TensorFile& piece : pieces) {
    features.push_back(piece.tensors.at("features"));
    layers.merge(layers_in(piece));
  }
  return {{{"features", at::cat(features)}}, {{layers_key, json_line(layers)}}};
}

}  // namespace

FrozenBody::FrozenBody(Fold& fold, TrainingState& state, std::function<void()> pause)
    : fold_(fold), state_(state), pause_(std::move(pause)) {
  if (!has_constant_features(fold)) return;
  // This only decides whether a shared file is worthwhile. The file's name ensures that sharing is correct.
  shared_ = (!fold.recipe.weights.empty() || fold.recipe.brings_weights()) &&
            std::ranges::count(fold.settings.preprocess.normalize.values(), "train") == 0 &&
            fold.reader.columns().empty();
  if (shared_) {
    rows_.resize(fold.run.samples.size());
    std::iota(rows_.begin(), rows_.end(), 0);
  } else {
    std::set<int> used;
    for (const auto* rows : {&fold.samples.train, &fold.samples.validation, &fold.samples.held_out})
      used.insert(rows->begin(), rows->end());
    rows_.assign(used.begin(), used.end());
  }
  const std::size_t bytes = rows_.size() * fold.model->body_facts().value().features * sizeof(float);
  if (bytes > most_feature_bytes) {
    fold.model->notes.push_back(
        fmt::format("model.reuse_features: the features would take {}, and so are not kept",
                    format_bytes(static_cast<std::int64_t>(bytes))));
    rows_ = {};
    return;
  }
  places_.resize(fold.run.samples.size());
  for (int place = 0; place < std::ssize(rows_); ++place) places_[rows_[place]] = place;
  // Independent of train.batch_size, which may differ between arms.
  batch_size_ = std::clamp<std::size_t>((1 << 22) / datasets::elements_in(fold.reader.shape()), 1, 32);
}

// The file name is a hash of everything that affects the features' bytes.
fs::path FrozenBody::shared_file() const {
  const settings::Settings& settings = fold_.settings;
  Json key = {{"data", fold_.recipe.cache.filename().string()},
              {"rows", rows_.size()},
              {"weights", checkpoints::EncodedTensors({fold_.model->body_facts().value().state}).hash()},
              {"scaling", fold_.scaling},
              {"arch", fold_.spec.file.empty() ? settings.model.arch : hash_file(fold_.spec.file)},
              {"features", fold_.model->body_facts().value().features},
              {"precision", name_of(state_.precision)},
              {"build", hash_file("/proc/self/exe")},
              {"libraries", library_versions()}};
  if (fold_.device.is_cuda()) {
    key["gpu"] = {gpu::list().at(fold_.device.index()).at("name"), settings.cuda.deterministic,
                  settings.cuda.tf32, settings.cuda.cudnn_benchmark};
  } else {
    key["cpu"] = {processor_name(), settings.run.threads.value_or(1), settings.cpu.kernels};
  }
  return fold_.recipe.cache.parent_path() /
         fmt::format("features-{}.safetensors", hash_bytes(json_line(key)));
}

checkpoints::TensorFile FrozenBody::compute(std::size_t first_batch, std::size_t batches) const {
  const at::NoGradGuard no_grad;
  LayerTable layers;
  std::vector<at::Tensor> features;
  for (std::size_t batch = first_batch; batch < first_batch + batches && batch * batch_size_ < rows_.size();
       ++batch) {
    const auto rest = std::span(rows_).subspan(batch * batch_size_);
    const at::Tensor inputs = fold_.sampler->inputs_of(rest.first(std::min(batch_size_, rest.size())));
    LayerSample sample(layers, fold_.device);
    OperatorWatch::Visitor visitor;
    if (batch % batches_between_samples == 0)
      visitor = [&](const Operation& operation) { sample.add_activations(operation); };
    {
      const OperatorWatch watch(*fold_.model, visitor);
      const Autocast autocast(fold_.device, state_.precision);
      features.push_back(fold_.model->body(inputs));
    }
    sample.enter(read_back(sample.figures()));
    fold_.link.heartbeat();
  }
  return {{{"features", at::cat(features).cpu()}}, {{layers_key, json_line(layers)}}};
}

void FrozenBody::update(double* account) {
  if (!applies() || precision_ == state_.precision) return;
  const Timer timer(state_.timing.start, account);
  const std::size_t batches = divide_up(rows_.size(), batch_size_);
  const std::size_t in_piece = divide_up(batches, most_pieces);
  std::int64_t computed = 0;
  const auto make = [&](std::size_t index) {
    checkpoints::TensorFile piece = compute(index * in_piece, in_piece);
    computed += piece.tensors.at("features").size(0);
    return piece;
  };
  const ShardedWork work{divide_up(batches, in_piece), make, join, pause_};
  features_.reset();
  const checkpoints::TensorFile whole = shared_ ? compute_shared(work, shared_file()) : work_alone(work);
  features_ = whole.tensors.at("features").to(fold_.device);
  precision_ = state_.precision;
  if (fold_.settings.health.sample_steps > 0) state_.health.layers.merge(layers_in(whole));
  log::info("frozen features in {}: computed {} of {} samples", name_of(state_.precision), computed,
            rows_.size());
}

RawMicrobatch FrozenBody::read(std::span<const int> rows, const std::optional<Seeds>& of_step) const {
  Selection selection = fold_.sampler->select(rows, of_step);
  selection.microbatch.inputs_are_features = true;
  return {std::move(selection.microbatch),
          {.places = numbers_of(selection.samples, [&](int row) { return places_[row]; })}};
}

Microbatch FrozenBody::prepare(RawMicrobatch raw) const {
  raw.for_each_tensor([&](at::Tensor& tensor) { tensor = send(tensor, fold_.device); });
  raw.microbatch.inputs = features_.index_select(0, raw.inputs.places);
  return std::move(raw.microbatch);
}

}  // namespace cleanfold::trainers
