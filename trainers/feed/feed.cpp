#include "trainers/feed/feed.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "trainers/feed/augment.hpp"

namespace cleanfold {

Feed::Feed(const Settings& settings, const Samples& samples, const Sources& sources, const Reader& reader,
           const Scaling& scaling, c10::Device device)
    : settings_(settings),
      samples_(samples),
      sources_(sources),
      device_(device),
      inputs_(reader, scaling, device) {
  if (!settings.is_graph()) return;
  std::vector<int> all(sources.cache.rows());
  std::iota(all.begin(), all.end(), 0);
  nodes_ = inputs_.gather(all);
  const at::Tensor one_way = view_of(sources.edges.data(), {std::ssize(sources.edges), 2}, at::kLong).t();
  edges_ = at::cat({one_way, one_way.flip(0)}, 1).contiguous().to(device);
}

std::vector<std::int64_t> Feed::grid_of(int row) const {
  return c10::IntArrayRef(sources_.cache.shape_of(row)).slice(1).vec();
}

at::Tensor Feed::to_device(const at::Tensor& values) const {
  return device_.is_cpu() ? values
                          : values.pin_memory().to(device_, values.scalar_type(), /*non_blocking=*/true);
}

at::Tensor Feed::targets_of(std::span<const int> rows) const {
  if (!samples_.labels.empty()) {
    std::vector<std::int64_t> labels;
    for (const int row : rows) labels.push_back(samples_.labels[row]);
    return to_device(at::tensor(labels, at::kLong));
  }
  if (samples_.targets.empty()) return {};
  const std::int64_t count = std::ssize(samples_.classes);
  std::vector<double> values;
  for (const int row : rows)
    std::copy_n(samples_.targets.begin() + row * count, count, std::back_inserter(values));
  return to_device(at::tensor(values, at::kDouble).view({-1, count}));
}

Part Feed::whole(std::span<const int> rows) const {
  Part part{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)};
  if (!settings_.is_graph()) {
    part.inputs = inputs_.gather(rows);
    return part;
  }
  std::vector<std::int64_t> picked;
  for (const int row : rows) picked.push_back(samples_.cache_row(row));
  part.inputs = settings_.model.file.empty() ? nodes_ : nodes_.clone();  // a user's model may write to them
  part.edges = edges_;
  part.picked = to_device(at::tensor(picked, at::kLong));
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
  const at::Tensor targets = to_device(at::stack(masks)).to(at::kLong);
  return {{rows.begin(), rows.end()},
          at::stack(inputs),
          targets.masked_fill(targets == ignored_class, ignored_target)};
}

Part Feed::for_training(std::span<const int> rows, const Seeds& seeds, std::int64_t step) const {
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
