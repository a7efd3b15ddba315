#include "trainers/feed/feed.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "datasets/tables/edges.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/feed/augment.hpp"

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
  nodes_ = inputs_.gather(all);
  edges_ = both_ways(sources.edges.empty() ? std::vector<Edge>() : read_edges(sources.edges)).to(device);
}

bool Feed::keep_on_device(std::int64_t room) {
  return !settings_.is_graph() && !settings_.segments() && inputs_.keep_on_device(room);
}

std::vector<std::int64_t> Feed::grid_of(int row) const {
  return c10::IntArrayRef(sources_.cache.shape_of(row)).slice(1).vec();
}

at::Tensor Feed::targets_of(std::span<const int> rows) const {
  if (!samples_.labels.empty())
    return send_numbers(rows, device_, [&](int row) { return samples_.labels[row]; });
  if (samples_.targets.empty()) return {};
  const std::int64_t count = std::ssize(samples_.classes);
  const at::Tensor values = staging({std::ssize(rows), count}, at::kDouble, device_);
  auto* out = values.mutable_data_ptr<double>();
  for (const int row : rows) out = std::copy_n(samples_.targets.begin() + row * count, count, out);
  return send(values, device_);
}

Part Feed::whole(std::span<const int> rows) const {
  Part part{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)};
  if (!settings_.is_graph()) {
    part.inputs = inputs_.gather(rows);
    return part;
  }
  part.inputs = settings_.model.file.empty() ? nodes_ : nodes_.clone();  // a user's model may write to them
  part.edges = edges_;
  part.picked = send_numbers(rows, device_, [&](int row) { return samples_.cache_row(row); });
  return part;
}

Part Feed::cut(std::span<const int> rows, std::span<const Window> windows) const {
  std::vector<at::Tensor> inputs, masks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    inputs.push_back(inputs_.cut(rows[i], windows[i]));
    const std::vector<std::int64_t> grid = grid_of(rows[i]);
    const at::Tensor mask = view_of(sources_.masks->prepared(rows[i]).data(), grid, at::kByte);
    masks.push_back(windows[i].padded(windows[i].inside(mask), grid, ignored_class));
  }
  const at::Tensor targets = send(at::stack(masks), device_).to(at::kLong);
  return {{rows.begin(), rows.end()},
          at::stack(inputs),
          targets.masked_fill(targets == ignored_class, ignored_target)};
}

Part Feed::for_training(std::span<const int> rows, const Seeds& seeds, std::int64_t step) const {
  if (!settings_.segments() && !augments(settings_.augment)) return whole(rows);
  const Seeds of_step{static_cast<std::int64_t>(seeds.of("samples", step))};
  const auto seeds_of = [&](const auto& numbers) {
    std::vector<std::uint64_t> found;
    for (const int number : numbers) found.push_back(of_step.of("augment", number));
    return found;
  };
  std::vector<Window> patches;
  for (std::size_t i = 0; settings_.segments() && i < rows.size(); ++i) {
    patches.push_back(draw_patch(*sources_.masks, rows[i], grid_of(rows[i]), patch(),
                                 settings_.train.foreground, Random(of_step.of("patch", rows[i]))));
  }
  Part part = settings_.segments() ? cut(rows, patches) : whole(rows);
  if (!settings_.is_graph()) {
    augment(settings_.augment, seeds_of(rows), part.inputs, settings_.segments() ? &part.targets : nullptr);
  } else if (settings_.augment.noise > 0) {
    at::Tensor graph = part.inputs.unsqueeze(0);
    augment(settings_.augment, seeds_of(std::array{0}), graph, nullptr);
    part.inputs = graph.squeeze(0);
  }
  return part;
}

}  // namespace cleanfold
