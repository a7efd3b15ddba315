#include "trainers/feed/inputs.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numeric>

#include "trainers/device/transfer.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {
namespace {

at::ScalarType scalar_type(datasets::ElementType type) {
  constexpr std::array types = {at::kByte, at::kShort, at::kUInt16, at::kFloat};
  return types.at(static_cast<std::size_t>(type));
}

at::MemoryFormat format_for(std::size_t axes, bool channels_last) {
  return channels_last ? dense_format(axes + 1) : at::MemoryFormat::Contiguous;
}

// Few LibTorch kernels support uint16. For copying and indexing, an int16 view works as well.
at::Tensor movable(const at::Tensor& values) {
  return values.scalar_type() == at::kUInt16 ? values.view(at::kShort) : values;
}

}  // namespace

at::Tensor view_of(const void* elements, c10::IntArrayRef shape, at::ScalarType type) {
  return at::from_blob(const_cast<void*>(elements), shape, type);
}

at::Tensor view_of(const datasets::SampleCache& cache, int row) {
  return view_of(&cache.row(row).front(), cache.shape_of(row), scalar_type(cache.layout().type));
}

Inputs::Inputs(const Reader& reader, const Scaling& scaling, c10::Device device, bool channels_last,
               bool crops)
    : reader_(reader),
      device_(device),
      per_sample_(runs_of(scaling, reader.shape()[0])),
      crops_(crops),
      format_(format_for(reader.shape().size(), channels_last && per_sample_.empty())),
      scaler_(reader, scaling.mean, scaling.std, scaling.clip, format_ != at::MemoryFormat::Contiguous) {
  std::vector<std::int64_t> shape(reader.shape().size(), 1);
  shape[0] = -1;
  if (!scaling.mean.empty()) {
    mean_ = at::tensor(scaling.mean, at::kDouble).to(device, at::kFloat).view(shape);
    std_ = at::tensor(scaling.std, at::kDouble).to(device, at::kFloat).view(shape);
  }
  if (scaling.clip.empty()) return;
  const at::Tensor bounds =
      at::tensor(scaling.clip, at::kDouble).view({-1, 2}).t().contiguous().to(device, at::kFloat);
  lowest_ = bounds[0].view(shape);
  highest_ = bounds[1].view(shape);
}

Window Inputs::box_of(int row) const {
  const std::scoped_lock lock(reading_);
  if (const auto known = boxes_.find(row); known != boxes_.end()) return known->second;
  const at::Tensor sample = movable(view_of(reader_.cache(), row));
  Window box = Window::whole(sample.sizes().slice(1).vec());
  const at::Tensor filled = crops_ ? (sample != 0).any(0) : at::Tensor();
  for (std::int64_t axis = 0; crops_ && axis < filled.dim(); ++axis) {
    const at::Tensor places = filled.movedim(axis, 0).flatten(1).any(1).nonzero();
    if (places.numel() == 0) break;
    box.corner[axis] = places.min().item<std::int64_t>();
    box.size[axis] = places.max().item<std::int64_t>() + 1 - box.corner[axis];
  }
  return boxes_[row] = box;
}

std::vector<Inputs::ChannelRun> Inputs::runs_of(const Scaling& scaling, std::int64_t channels) {
  if (scaling.per_sample) return {{0, channels}};
  std::vector<ChannelRun> runs;
  for (const int channel : scaling.own_channels) runs.push_back({channel, 1});
  return runs;
}

std::vector<std::int64_t> Inputs::batch_shape(std::size_t rows) const {
  std::vector<std::int64_t> shape(1 + reader_.shape().size(), static_cast<std::int64_t>(rows));
  std::ranges::copy(reader_.shape(), shape.begin() + 1);
  return shape;
}

at::ScalarType Inputs::stored_type() const {
  return reader_.columns().empty() ? scalar_type(reader_.cache().layout().type) : at::kFloat;
}

at::Tensor Inputs::stored(std::span<const int> rows) const {
  at::Tensor batch = at::empty(batch_shape(rows.size()), stored_type());
  if (reader_.columns().empty()) {
    auto* out = static_cast<char*>(batch.mutable_data_ptr());
    for (const int row : rows) out = std::ranges::copy(reader_.cache().row(row), out).out;
  } else {
    auto* out = batch.mutable_data_ptr<float>();
    for (const int row : rows) out = std::ranges::copy(reader_.read(row), out).out;
  }
  return batch;
}

at::Tensor Inputs::scaled(const at::Tensor& stored, at::MemoryFormat format) const {
  at::Tensor values = stored.to(at::kFloat, /*non_blocking=*/false, /*copy=*/false, format);
  if (lowest_.defined()) values.clamp_(lowest_, highest_);
  if (mean_.defined()) values.sub_(mean_).div_(std_);
  return values;
}

bool Inputs::keep_on_device(std::int64_t room) {
  const std::scoped_lock lock(reading_);
  const std::size_t rows = reader_.cache().rows();
  const std::size_t row_bytes = datasets::elements_in(reader_.shape()) * at::elementSize(stored_type());
  if (row_bytes == 0 || std::cmp_greater(rows * row_bytes, room)) return false;
  const at::Tensor all = at::empty(batch_shape(rows), at::device(device_).dtype(stored_type()));
  std::vector<int> block(std::max<std::size_t>((4 << 20) / row_bytes, 1));
  for (std::size_t first = 0; first < rows; first += block.size()) {
    block.resize(std::min(block.size(), rows - first));
    std::iota(block.begin(), block.end(), first);
    all.narrow(0, block.front(), std::ssize(block)).copy_(stored(block));
  }
  resident_ = movable(all);
  return true;
}

at::Tensor Inputs::scaled_on_host(std::span<const int> rows) const {
  at::Tensor batch = at::empty(batch_shape(rows.size()), at::kFloat, format_);
  auto* const first = batch.mutable_data_ptr<float>();
  const std::size_t size = datasets::elements_in(reader_.shape());
  for (std::size_t i = 0; i < rows.size(); ++i) scaler_.write(rows[i], first + i * size);
  return batch;
}

RawInputs Inputs::read(std::span<const int> rows) const {
  const std::scoped_lock lock(reading_);
  if (resident_.defined()) return {.places = numbers_of(rows, std::identity())};
  return {.samples = device_.is_cpu() ? scaled_on_host(rows) : stored(rows)};
}

RawInputs Inputs::read(std::span<const int> rows, std::span<const Window> windows) const {
  const std::scoped_lock lock(reading_);
  std::vector<std::int64_t> shape = {std::ssize(rows), 1};
  shape.insert(shape.end(), windows.front().size.begin(), windows.front().size.end());
  RawInputs raw{.outside = at::ones(shape, at::kBool)};
  shape[1] = reader_.shape()[0];
  raw.samples = at::zeros(shape, stored_type());
  if (!per_sample_.empty()) raw.moments = at::empty({std::ssize(per_sample_), 2, shape[0]}, at::kFloat);
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const at::Tensor sample = box_of(rows[i]).inside(view_of(reader_.cache(), rows[i]));
    const c10::IntArrayRef grid = sample.sizes().slice(1);
    windows[i].unpadded(raw.samples[i], grid).copy_(windows[i].inside(sample));
    windows[i].unpadded(raw.outside[i], grid).fill_(false);
    for (std::int64_t run = 0; run < std::ssize(per_sample_); ++run) {
      auto moments = raw.moments.accessor<float, 3>();
      std::tie(moments[run][0][i], moments[run][1][i]) = mean_and_deviation(rows[i], per_sample_[run]);
    }
  }
  return raw;
}

at::Tensor Inputs::prepare(const RawInputs& raw) const {
  if (raw.outside.defined()) return prepare_windows(raw);
  at::Tensor batch = raw.places.defined()
                         ? scaled(resident_.index_select(0, raw.places).view(stored_type()), format_)
                     : device_.is_cpu() ? raw.samples
                                        : scaled(raw.samples, format_);
  for (const ChannelRun& run : per_sample_) {
    const at::Tensor flat = run.of(batch);
    const auto [deviation, mean] = at::std_mean(flat, 1, /*unbiased=*/false, /*keepdim=*/true);
    flat.sub_(mean).div_(deviation.masked_fill(deviation == 0, 1));
  }
  return batch;
}

at::Tensor Inputs::prepare_windows(const RawInputs& raw) const {
  const at::Tensor batch = scaled(raw.samples, at::MemoryFormat::Contiguous);
  for (std::int64_t run = 0; run < std::ssize(per_sample_); ++run) {
    const at::Tensor moments = raw.moments[run].unsqueeze(2);
    per_sample_[run].of(batch).sub_(moments[0]).div_(moments[1]);
  }
  return batch.masked_fill_(raw.outside, 0);
}

std::pair<float, float> Inputs::mean_and_deviation(int row, const ChannelRun& run) const {
  const auto [entry, is_new] = figures_.try_emplace({row, run.first});
  if (!is_new) return entry->second;
  const auto [deviation, mean] = at::std_mean(
      box_of(row).inside(view_of(reader_.cache(), row)).narrow(0, run.first, run.count).to(at::kFloat),
      /*unbiased=*/false);
  return entry->second = {mean.item<float>(), deviation.item<float>() > 0 ? deviation.item<float>() : 1};
}

}  // namespace cleanfold::trainers
