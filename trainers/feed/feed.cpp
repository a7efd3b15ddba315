#include "trainers/feed/feed.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "datasets/cache/edges.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold {
namespace {

// What the built-in convolutions want. An augmentation would add up a sample's values in another order.
bool wants_channels_last(const Settings& settings) {
  return settings.model.file.empty() && settings.model.arch != "mlp" && !settings.is_graph() &&
         !augments(settings.augment);
}

at::Tensor both_ways(const std::vector<Edge>& edges) {
  const std::int64_t count = std::ssize(edges);
  at::Tensor ends = at::empty({2, 2 * count}, at::kLong);
  auto* const from = ends.mutable_data_ptr<std::int64_t>();
  auto* const to = from + 2 * count;
  for (std::int64_t i = 0; i < count; ++i) {
    from[i] = to[count + i] = edges[i][0];
    to[i] = from[count + i] = edges[i][1];
  }
  return ends;
}

}  // namespace

Feed::Feed(const Settings& settings, const Samples& samples, const Sources& sources, const Reader& reader,
           const Scaling& scaling, c10::Device device)
    : settings_(settings),
      samples_(samples),
      sources_(sources),
      device_(device),
      inputs_(reader, scaling, device, wants_channels_last(settings)) {
  if (!settings.is_graph()) return;
  std::vector<int> all(sources.cache.rows());
  std::iota(all.begin(), all.end(), 0);
  nodes_ = inputs_.prepare({.samples = send(inputs_.read(all).samples, device)});
  edges_ = both_ways(sources.edges.empty() ? std::vector<Edge>() : read_edges(sources.edges)).to(device);
}

bool Feed::keep_on_device(std::int64_t room) {
  return !settings_.is_graph() && !settings_.segments() && inputs_.keep_on_device(room);
}

std::vector<std::int64_t> Feed::grid_of(int row) const {
  return c10::IntArrayRef(sources_.cache.shape_of(row)).slice(1).vec();
}

at::Tensor Feed::targets_of(std::span<const int> rows) const {
  if (!samples_.labels.empty()) return numbers_of(rows, [&](int row) { return samples_.labels[row]; });
  if (samples_.targets.empty()) return {};
  const std::int64_t count = std::ssize(samples_.classes);
  at::Tensor values = at::empty({std::ssize(rows), count}, at::kDouble);
  auto* out = values.mutable_data_ptr<double>();
  for (const int row : rows) out = std::copy_n(samples_.targets.begin() + row * count, count, out);
  return values;
}

RawMicrobatch Feed::read(std::span<const int> rows) const {
  return {{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)},
          settings_.is_graph()
              ? RawInputs{.places = numbers_of(rows, [&](int row) { return samples_.cache_row(row); })}
              : inputs_.read(rows)};
}

RawMicrobatch Feed::read(std::span<const int> rows, std::span<const Window> windows) const {
  std::vector<at::Tensor> masks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::int64_t> grid = grid_of(rows[i]);
    const at::Tensor mask = view_of(sources_.masks->prepared(rows[i]).data(), grid, at::kByte);
    masks.push_back(windows[i].padded(windows[i].inside(mask), grid, ignored_class));
  }
  return {{.rows = {rows.begin(), rows.end()}, .targets = at::stack(masks)}, inputs_.read(rows, windows)};
}

RawMicrobatch Feed::read_for_training(std::span<const int> rows, const Seeds& seeds,
                                      std::int64_t step) const {
  if (!settings_.segments() && !augments(settings_.augment)) return read(rows);
  const Seeds of_step{static_cast<std::int64_t>(seeds.of("samples", step))};
  std::vector<Window> patches;
  for (std::size_t i = 0; settings_.segments() && i < rows.size(); ++i) {
    patches.push_back(draw_patch(*sources_.masks, rows[i], grid_of(rows[i]), patch(),
                                 settings_.train.foreground, Random(of_step.of("patch", rows[i]))));
  }
  RawMicrobatch raw = settings_.segments() ? read(rows, patches) : read(rows);
  if (!settings_.is_graph()) {
    std::vector<std::uint64_t> of_samples;
    for (const int row : rows) of_samples.push_back(of_step.of("augment", row));
    raw.draws = draw_augmentation(settings_.augment, of_samples,
                                  settings_.segments() ? patch() : grid_of(rows.front()));
  } else if (settings_.augment.noise > 0) {
    raw.draws = draw_augmentation(settings_.augment, std::array{of_step.of("augment", 0)}, nodes_.sizes());
  }
  return raw;
}

Microbatch Feed::prepare(RawMicrobatch raw) const {
  raw.for_each_tensor([&](at::Tensor& tensor) { tensor = send(tensor, device_); });
  if (settings_.is_graph()) return prepare_graph(std::move(raw));
  Microbatch& microbatch = raw.microbatch;
  microbatch.inputs = inputs_.prepare(raw.inputs);
  if (settings_.segments()) {
    const at::Tensor classes = microbatch.targets.to(at::kLong);
    microbatch.targets = classes.masked_fill(classes == ignored_class, ignored_target);
  }
  augment(settings_.augment, raw.draws, microbatch.inputs,
          settings_.segments() ? &microbatch.targets : nullptr);
  return std::move(microbatch);
}

// To the augmentation, all nodes are one sample.
Microbatch Feed::prepare_graph(RawMicrobatch raw) const {
  at::Tensor graph = nodes_.unsqueeze(0);
  augment(settings_.augment, raw.draws, graph, nullptr);
  Microbatch& microbatch = raw.microbatch;
  microbatch.inputs =
      settings_.model.file.empty() ? graph[0] : graph[0].clone();  // a user's model may write to them
  microbatch.edges = edges_;
  microbatch.picked = raw.inputs.places;
  return std::move(microbatch);
}

}  // namespace cleanfold
